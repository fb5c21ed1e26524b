# scripts/docs gathers the pages, and generates those that are "from the source".
site_name: errbound
docs_dir: !ENV ERRBOUND_PAGES
use_directory_urls: false

nav:
  - Overview: index.md
  - Manual: docs/
  - From the source:
      - Python: python.md
      - The program: options.md
      - C++: cpp/namespaceerrbound.html
  - Examples: examples/README.md
  - Contributing: CONTRIBUTING.md
  - Changelog: CHANGELOG.md

theme:
  name: material
  font: false
  features: [navigation.tabs, toc.integrate]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - literate-nav: {nav_file: README.md}
  - mkdocstrings:
      handlers:
        python:
          paths: [../../src/python]
          options:
            filters: ["!^_"]
            separate_signature: true
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false
