site_name: wsnsim
site_description: Plan, simulate and animate wireless sensor networks that map a temperature field
site_dir: out/manual
use_directory_urls: false  # so that the built manual opens from the disk
strict: true
hooks: [docs/tools/hooks.py]
exclude_docs: "*.py*"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would need the network
extra_css: [tools/manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - index.md
  - Tutorials:
      - tutorials/warehouse.md
      - tutorials/loggers.md
      - tutorials/sgn.md
      - tutorials/protocol.md
  - Guides:
      - guides/app.md
      - guides/scenarios.md
      - guides/python.md
      - guides/pictures.md
      - guides/design.md
      - guides/handover.md
      - guides/calibrate.md
      - guides/study.md
      - guides/intel-lab.md
      - guides/sweeps.md
      - guides/choosing.md
      - guides/linear.md
      - guides/predict.md
      - guides/reproduce.md
  - Models:
      - The true field:
          - models/fields.md
          - models/heights.md
          - models/alarms.md
      - The estimate:
          - models/sgn.md
          - models/thermometers.md
          - models/field-model.md
          - models/kalman.md
          - models/uncertainty.md
      - The radio:
          - models/links.md
          - models/radio.md
          - models/sleepy.md
          - models/tsch.md
          - models/lorawan.md
      - The network:
          - models/routing.md
          - models/network.md
          - models/energy.md
      - Plans:
          - models/planner.md
          - models/proof.md
  - validation.md
  - Reference:
      - reference/commands.md
      - reference/scenario.md
      - reference/python.md
      - reference/node.md
      - reference/files.md
      - reference/site-files.md
      - reference/rasters.md
      - reference/results.md
      - reference/outputs.md
  - glossary.md
  - The project:
      - benchmarks.md
      - architecture.md
      - CHANGELOG.md
