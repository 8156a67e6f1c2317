project:
  output-dir: _docs

website:
  title: "fairgauss"
  site-url: "/"
  description: "Models and embeddings that are independent of a sensitive attribute"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
