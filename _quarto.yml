# The site. `python -m book` adds its menu from book/_toc.yml, a page for each public name, and the book under `book/`.
project:
  type: website
  output-dir: _docs

format:
  html:
    theme: {light: default, dark: [darkly, dark.scss]}
    respect-user-color-scheme: true
    css: styles.css
    include-in-header:
      text: <script src="/scrolling.js"></script><script src="/site.js"></script>
    toc: true
    html-math-method: mathml
    code-overflow: wrap
    grid: {body-width: 950px}
    html-table-processing: none
    lightbox: true

bibliography: references.bib

website:
  title: fairgauss
  favicon: icon.svg
  bread-crumbs: false
  search: true
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
