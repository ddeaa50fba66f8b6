version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      # Each rule lists all that a package may import of this module.
      rules:
        errclass:
          list-mode: lax
          files: ["**/errclass/**.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        retry:
          list-mode: lax
          files: ["**/retry/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        terminal:
          list-mode: lax
          files: ["**/terminal/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/retry
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        pause:
          list-mode: lax
          files: ["**/pause/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        finalize:
          list-mode: lax
          files: ["**/finalize/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/finalize/internal/
            - github.com/safedelete/safedelete/internal/
            - github.com/safedelete/safedelete/pause
            - github.com/safedelete/safedelete/retry
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        leftover:
          list-mode: lax
          files: ["**/leftover/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/finalize
            - github.com/safedelete/safedelete/internal/
            - github.com/safedelete/safedelete/pause
            - github.com/safedelete/safedelete/retry
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        deletetest:
          list-mode: lax
          files: ["**/deletetest/**.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/deletetest
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        simulation:
          list-mode: lax
          files: ["**/test/sim/internal/{oracle,cloud,stage,trait,world}/*.go"]
          allow:
            - github.com/safedelete/safedelete/test/sim/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: only the simulation's provider uses the library}
        above-the-engine:
          list-mode: lax
          files: ["**/finalize/internal/{siblings,related,resources}/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/finalize/internal/engine
            - github.com/safedelete/safedelete/finalize/internal/link
            - github.com/safedelete/safedelete/finalize/internal/records
            - github.com/safedelete/safedelete/finalize/internal/plan
            - github.com/safedelete/safedelete/finalize/internal/annotation
            - github.com/safedelete/safedelete/finalize/internal/apistore
            - github.com/safedelete/safedelete/finalize/internal/blocker
            - github.com/safedelete/safedelete/finalize/internal/census
            - github.com/safedelete/safedelete/finalize/internal/keylock
            - github.com/safedelete/safedelete/finalize/internal/memory
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/pause
            - github.com/safedelete/safedelete/retry
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        engine:
          list-mode: lax
          files: ["**/finalize/internal/engine/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/finalize/internal/records
            - github.com/safedelete/safedelete/finalize/internal/plan
            - github.com/safedelete/safedelete/finalize/internal/telemetry
            - github.com/safedelete/safedelete/finalize/internal/uninstall
            - github.com/safedelete/safedelete/finalize/internal/annotation
            - github.com/safedelete/safedelete/finalize/internal/apistore
            - github.com/safedelete/safedelete/finalize/internal/blocker
            - github.com/safedelete/safedelete/finalize/internal/census
            - github.com/safedelete/safedelete/finalize/internal/keylock
            - github.com/safedelete/safedelete/finalize/internal/memory
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/pause
            - github.com/safedelete/safedelete/retry
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        records-and-link:
          list-mode: lax
          files: ["**/finalize/internal/{records,link}/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/finalize/internal/annotation
            - github.com/safedelete/safedelete/finalize/internal/apistore
            - github.com/safedelete/safedelete/finalize/internal/blocker
            - github.com/safedelete/safedelete/finalize/internal/census
            - github.com/safedelete/safedelete/finalize/internal/memory
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
        annotation:
          list-mode: lax
          files: ["**/finalize/internal/annotation/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client, desc: this package makes no request}
            - {pkg: k8s.io/client-go, desc: this package makes no request}
            - {pkg: context, desc: this package is pure}
        blocker:
          list-mode: lax
          files: ["**/finalize/internal/blocker/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/retry
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client, desc: this package makes no request}
            - {pkg: k8s.io/client-go, desc: this package makes no request}
        plan:
          list-mode: lax
          files: ["**/finalize/internal/plan/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/finalize/internal/annotation
            - github.com/safedelete/safedelete/finalize/internal/blocker
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/retry
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client, desc: this package makes no request}
            - {pkg: k8s.io/client-go, desc: this package makes no request}
            - {pkg: github.com/prometheus, desc: metrics belong in telemetry}
        apistore:
          list-mode: lax
          files: ["**/finalize/internal/apistore/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/errclass
            - github.com/safedelete/safedelete/pause
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
            - {pkg: github.com/prometheus, desc: metrics belong in telemetry}
        leaves:
          list-mode: lax
          files: ["**/finalize/internal/{keylock,memory,telemetry,uninstall}/*.go", "!$test"]
          allow:
            - github.com/safedelete/safedelete/finalize/internal/keylock
            - github.com/safedelete/safedelete/internal/
          deny:
            - {pkg: github.com/safedelete/safedelete, desc: imports run one way; see docs/contributing.md}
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
  exclusions:
    rules:
      # This file has the signatures that providers write.
      - {path: migrating/before/controller.go, linters: [unparam]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/safedelete/safedelete]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
