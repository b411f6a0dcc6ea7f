# An ocl-audit job for Salsa CI. docs/ci.md shows how to include it.
---
variables:
  SALSA_CI_DISABLE_OCL_AUDIT: '0'
  # Runs the job in spite of SALSA_CI_DISABLE_ALL_TESTS.
  SALSA_CI_ENABLE_OCL_AUDIT: ''
  # A ready package of ocl-audit, as a URL or a path, and optionally its SHA-256.
  OCL_AUDIT_DEB: ''
  OCL_AUDIT_DEB_SHA256: ''
  # Or else the git repository from which ocl-audit is built, and a branch in it.
  OCL_AUDIT_GIT: ''
  OCL_AUDIT_BRANCH: main
  # The rest of the stack comes from this suite. Empty for none; "release" follows $RELEASE.
  OCL_AUDIT_SUITE: release
  OCL_AUDIT_ARGS: ''

ocl-audit:
  stage: test
  image: debian:sid
  needs:
    - job: build
      artifacts: true
  rules:
    - if: $SALSA_CI_ENABLE_OCL_AUDIT =~ /^(1|yes|true)$/
    - if: $SALSA_CI_DISABLE_OCL_AUDIT =~ /^(1|yes|true)$/
      when: never
    - if: $SALSA_CI_DISABLE_ALL_TESTS =~ /^(1|yes|true)$/
      when: never
    - when: on_success
  variables:
    # The packaging and its overrides are audited too.
    GIT_STRATEGY: fetch
  cache:
    key: ocl-audit
    paths:
      - .ocl-audit/
    # Findings fail the job, and must not cost the next one a compilation.
    when: always
  before_script:
    - |
      install_packages() { apt-get install -y --no-install-recommends "$@"; }
      apt-get update
      if [ -n "$OCL_AUDIT_DEB" ]; then
        deb=$(mktemp --suffix=.deb)
        case $OCL_AUDIT_DEB in
          *://*) install_packages ca-certificates curl; curl -fsSL -o "$deb" "$OCL_AUDIT_DEB" ;;
          *) cp "$OCL_AUDIT_DEB" "$deb" ;;
        esac
        [ -z "$OCL_AUDIT_DEB_SHA256" ] || echo "$OCL_AUDIT_DEB_SHA256  $deb" | sha256sum --check
        install_packages "$deb"
      else
        : "${OCL_AUDIT_GIT:?set it, or OCL_AUDIT_DEB}"
        install_packages ca-certificates git
        commit=$(git ls-remote --exit-code "$OCL_AUDIT_GIT" "refs/heads/$OCL_AUDIT_BRANCH")
        commit=$(echo "$commit" | cut -f1)
        root=$PWD/.ocl-audit/$commit
        if ! "$root/bin/ocl-audit" --version 2>/dev/null; then
          rm -rf .ocl-audit
          install_packages cargo gcc libc6-dev
          cargo install --locked --root "$root" --git "$OCL_AUDIT_GIT" --rev "$commit" ocl-audit
        fi
        export PATH="$root/bin:$PATH"
      fi
  script:
    - |
      suite=$OCL_AUDIT_SUITE
      [ "$suite" != release ] || suite=${RELEASE:-auto}
      ocl-audit check . "${WORKING_DIR:-debian/output}" \
        ${suite:+--suite "$suite"} $OCL_AUDIT_ARGS \
        --report junit=ocl-audit.xml \
        --report codequality=ocl-audit-codequality.json
  artifacts:
    when: always
    reports:
      junit: ocl-audit.xml
      codequality: ocl-audit-codequality.json
