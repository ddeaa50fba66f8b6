version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    staticcheck:
      # ST1005: errors start with the names of configuration fields.
      checks: [all, -ST1005]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: indent-error-flow
        - name: unused-parameter
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/safedelete/safedelete]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
