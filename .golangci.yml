version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Generated files are the product, so they are held to the same rules.
    generated: disable
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  exclusions:
    generated: disable

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
