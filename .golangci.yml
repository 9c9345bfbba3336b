version: "2"

run:
  tests: true
  timeout: 15m

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
          arguments: [[], [], [{ skipPackageNameChecks: true }]]
    testifylint:
      # The checkers that find mistakes; the others are matters of taste.
      disable-all: true
      enable:
        - error-is-as
        - error-nil
        - expected-actual
        - go-require
        - nil-compare
        - useless-assert
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
