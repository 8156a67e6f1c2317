format: jb-book
root: index
parts:
  - caption: The idea
    chapters: [{file: design}]
  - caption: Guides
    chapters: [{glob: "guides/*"}]
  - caption: Experiments
    chapters: [{glob: "0[5-9]_*"}, {glob: "1?_*"}]
  - caption: Basics
    chapters: [{glob: "basics/*"}]
  - caption: Flows and penalties
    chapters: [{glob: "0[0-2]*"}]
  - caption: Embeddings
    chapters: [{glob: "03*"}]
  - caption: Sweep and estimators
    chapters: [{glob: "04*"}]
  - caption: Tools
    chapters: [{glob: "tools/*"}]
