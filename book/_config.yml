# The title and author come from settings.ini, through book/hooks.py.
only_build_toc_files: true
execute: {execute_notebooks: "off"}
bibtex_bibfiles: [references.bib]
html: {favicon: icon.svg, use_repository_button: false, use_issues_button: false}
launch_buttons: {notebook_interface: "", binderhub_url: ""}
sphinx:
  extra_extensions: [book.hooks]
  config:
    bibtex_reference_style: author_year
    html_context: {default_mode: light}
    mathjax_path: mathjax/tex-mml-svg.js
    myst_heading_anchors: 3
