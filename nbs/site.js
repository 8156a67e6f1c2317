// What Quarto's pages lack: a way through by keyboard, and equations that do not depend on the reader's fonts.
const mathjax = new URL("book/_static/mathjax/tex-mml-svg.js", document.currentScript.src);

addEventListener("DOMContentLoaded", () => {
  const main = Object.assign(document.querySelector("main"), { tabIndex: -1 });
  const skip = { href: `#${main.id}`, className: "skip visually-hidden-focusable", textContent: "Skip to the content" };
  document.body.prepend(Object.assign(document.createElement("a"), skip));

  for (const heading of document.querySelectorAll("#quarto-sidebar a.sidebar-item-text:not([href])")) {
    Object.assign(heading, { tabIndex: 0, role: "button" });
    heading.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") {
        event.preventDefault();
        heading.click();
      }
    });
  }

  if (document.querySelector("math")) {
    window.MathJax = { options: { enableMenu: false } };
    document.head.append(Object.assign(document.createElement("script"), { src: mathjax }));
  }
});
