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
          files: ["**/client/*.go", "**/coord/*.go", "!$test", "!**/bench/**", "!**/examples/**"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/cfgnode/configcenter/internal/clienthook
            - github.com/cfgnode/configcenter/internal/wire
            - github.com/cfgnode/configcenter/internal/zkconn
        below-the-door:
          files:
            - "**/internal/audit/**"
            - "**/internal/plan/**"
            - "**/internal/render/**"
            - "**/internal/store/**"
            - "**/internal/zksync/**"
            - "!$test"
          deny:
            - pkg: github.com/cfgnode/configcenter/internal/center
              desc: imports point one way
        above-the-door:
          files: ["**/web/**", "**/internal/api/**", "!$test"]
          deny:
            - pkg: github.com/cfgnode/configcenter/internal/store
              desc: every feature goes through internal/center
            - pkg: github.com/cfgnode/configcenter/internal/zksync
              desc: every feature goes through internal/center
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
