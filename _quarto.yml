project:
  type: website
  output-dir: _docs

format:
  html:
    theme: default
    css: styles.css
    toc: true
    html-math-method: mathml
    code-overflow: scroll

bibliography: references.bib
filters: [source-links.lua]

website:
  title: fairgauss
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - index.ipynb
      - design.ipynb
      - section: Guides
        contents: guides/*.ipynb
      - section: Experiments
        contents: ["0[5-9]_*.ipynb", "1?_*.ipynb"]
      - section: Reference
        contents:
          - section: Basics
            contents: basics/*.ipynb
          - section: Flows and penalties
            contents: "0[0-2]*.ipynb"
          - section: Embeddings
            contents: "03*.ipynb"
          - section: Sweep and estimators
            contents: "04*.ipynb"
          - section: Tools
            contents: tools/*.ipynb
