# The menu of the book and of the site. A numbered notebook finds its place by its name.
format: jb-book
root: index
parts:
  - caption: Chapters
    chapters:
      - file: design
      - glob: "[0-9]*"
  - caption: Guides
    chapters:
      - glob: guides/*
  - caption: Reference
    chapters:
      - file: reference
      - file: glossary
  - caption: Internals
    chapters:
      - {file: data/README, sections: [glob: "data/[0-9]*"]}
      - {file: storage/README, sections: [glob: "storage/[0-9]*"]}
      - {file: package/README, sections: [glob: "package/[0-9]*"]}
      - {file: metrics/README, sections: [glob: "metrics/[0-9]*"]}
      - {file: evidence/README, sections: [glob: "evidence/[0-9]*"]}
      - {file: flows/README, sections: [glob: "flows/[0-9]*"]}
      - {file: penalties/README, sections: [glob: "penalties/[0-9]*"]}
      - {file: loops/README, sections: [glob: "loops/[0-9]*"]}
      - {file: postprocessing/README, sections: [glob: "postprocessing/[0-9]*"]}
      - {file: embeddings/README, sections: [glob: "embeddings/[0-9]*"]}
      - {file: estimators/README, sections: [glob: "estimators/[0-9]*"]}
      - {file: adjusting/README, sections: [glob: "adjusting/[0-9]*"]}
      - {file: retraining/README, sections: [glob: "retraining/[0-9]*"]}
      - {file: network/README, sections: [glob: "network/[0-9]*"]}
      - {file: steering/README, sections: [glob: "steering/[0-9]*"]}
      - {file: training/README, sections: [glob: "training/[0-9]*"]}
      - {file: reporting/README, sections: [glob: "reporting/[0-9]*"]}
      - {file: reviewing/README, sections: [glob: "reviewing/[0-9]*"]}
      - {file: cli/README, sections: [glob: "cli/[0-9]*"]}
