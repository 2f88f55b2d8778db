site_name: dglkepa
site_dir: build/site
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions: [pymdownx.superfences]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            filters: ["!^_"]
nav:
  - index.md
  - installing.md
  - how-it-works.md
  - Tutorials:
      - tutorials/links.md
      - tutorials/ontology.md
      - tutorials/matching.md
      - tutorials/dgl.md
  - Guides:
      - data.md
      - training.md
      - prediction.md
      - checking.md
      - updating.md
      - alignment.md
      - structure.md
      - report.md
      - pipelines.md
      - distributed.md
  - About:
      - results.md
      - speed.md
      - architecture.md
  - Reference:
      - reference/python.md
      - reference/nn.md
      - reference/settings.md
      - reference/inputs.md
      - reference/rdf.md
      - reference/outputs.md
      - reference/structure.md
      - reference/runs.md
      - reference/models.md
      - reference/methods.md
      - reference/migrating.md
