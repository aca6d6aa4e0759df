version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The order of all packages is in docs/architecture.md, and internal/layers checks it.
    depguard:
      rules:
        driver:
          files: ["!**/internal/zkconn/**", "!$test", "!**/internal/zktest/**", "!**/bench/**"]
          deny:
            - pkg: github.com/go-zookeeper/zk
              desc: internal/zkconn deals with the driver's traps
        vocabulary:
          files: ["**/internal/model/**", "**/internal/wire/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        public:
          files: ["**/{client,coord,clienthook}/*.go", "!$test", "!**/bench/**", "!**/examples/**"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/cfgnode/configcenter/internal/clienthook
            - github.com/cfgnode/configcenter/internal/wire
            - github.com/cfgnode/configcenter/internal/zkconn
        edges:
          files: ["**/web/**", "**/internal/{api,httpauth,webhook,publish,demo}/*.go", "!$test"]
          deny:
            - {pkg: github.com/cfgnode/configcenter/internal/audit, desc: go through internal/center}
            - {pkg: github.com/cfgnode/configcenter/internal/keyring, desc: go through internal/center}
            - {pkg: github.com/cfgnode/configcenter/internal/replica, desc: go through internal/center}
            - {pkg: github.com/cfgnode/configcenter/internal/store, desc: go through internal/center}
        handlers:
          files: ["**/web/**", "**/internal/{api,httpauth}/*.go", "!$test"]
          deny:
            - {pkg: github.com/cfgnode/configcenter/internal/zk, desc: go through internal/center}
        pure:
          files: ["**/internal/{fleet,plan,render,rollout}/**", "!$test"]
          deny:
            - {pkg: os, desc: this package is pure}
            - {pkg: net$, desc: this package is pure}
            - {pkg: net/http, desc: this package is pure}
            - {pkg: database, desc: this package is pure}
            - {pkg: github.com/cfgnode/configcenter/internal/store, desc: this package is pure}
            - {pkg: github.com/cfgnode/configcenter/internal/zkconn, desc: this package is pure}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
