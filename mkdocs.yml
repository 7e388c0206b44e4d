site_name: cogsure
site_description: How far to trust a cognitive model's parameters
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
markdown_extensions: [tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: { docstring_style: numpy, show_source: false, show_root_heading: true, heading_level: 3 }
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start here:
      - index.md
      - which-model.md
      - coming-from.md
      - r.md
  - Guides:
      - guides/experiment.md
      - guides/data.md
      - guides/groups.md
      - guides/individual-differences.md
      - guides/compare.md
      - guides/reports.md
      - guides/grant.md
      - guides/design.md
      - guides/live.md
      - guides/bandit.md
      - guides/own-model.md
  - Models:
      - models/response-times.md
      - models/choice-and-learning.md
      - models/perception-and-memory.md
  - Look up:
      - methods.md
      - measurements.md
      - reference.md
      - architecture.md
