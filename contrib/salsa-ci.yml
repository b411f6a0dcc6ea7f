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
  # 0 also fails on what the archive's version has too.
  OCL_AUDIT_ONLY_NEW: '1'
  # 1 also runs the probes, for which the runner must allow user namespaces.
  OCL_AUDIT_RUN: '0'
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
      - .ocl-audit-cache/
    # Findings fail the job, and must not cost the next one a compilation.
    when: always
  before_script:
    - |
      install_packages() { apt-get install -y --no-install-recommends "$@"; }
      apt-get update
      case $OCL_AUDIT_RUN in 1 | yes | true) install_packages bubblewrap ;; esac
      [ -z "${SALSA_CI_EXTRA_REPOSITORY:-}${SALSA_CI_EXTRA_REPOSITORY_SOURCES:-}" ] || install_packages ca-certificates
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
      export XDG_CACHE_HOME=$PWD/.ocl-audit-cache
      built=${WORKING_DIR:-debian/output} suite=$OCL_AUDIT_SUITE
      [ "$suite" != release ] || suite=${RELEASE:-auto}
      set --
      if [ -n "$suite" ]; then
        components=$(echo main ${SALSA_CI_COMPONENTS:-} | tr ' ,' '\n\n' | sort -u | paste -sd,)
        set -- --suite "$suite" --component "$components" ${SALSA_CI_MIRROR:+--mirror "$SALSA_CI_MIRROR"}
      fi
      case $OCL_AUDIT_ONLY_NEW in 1 | yes | true) set -- "$@" --only-new ;; esac
      case $OCL_AUDIT_RUN in 1 | yes | true) set -- "$@" --run ;; esac
      # Of the extra repository, what the source and its packages name is context.
      if [ -n "${SALSA_CI_EXTRA_REPOSITORY:-}${SALSA_CI_EXTRA_REPOSITORY_SOURCES:-}" ]; then
        extra=$(mktemp -d)
        mkdir -p "$extra/sources" "$extra/keys" "$extra/lists/partial" "$extra/debs"
        cp /etc/apt/trusted.gpg.d/* "$extra/keys" 2>/dev/null || true
        cat "${SALSA_CI_EXTRA_REPOSITORY:-/dev/null}" >"$extra/sources/extra.list"
        cat "${SALSA_CI_EXTRA_REPOSITORY_SOURCES:-/dev/null}" >"$extra/sources/extra.sources"
        [ -z "${SALSA_CI_EXTRA_REPOSITORY_KEY:-}" ] || cp "$SALSA_CI_EXTRA_REPOSITORY_KEY" "$extra/keys/extra.asc"
        chmod -R a+rX "$extra"
        apt="-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=$extra/sources -o Dir::Cache=$extra
          -o Dir::Etc::TrustedParts=$extra/keys -o Dir::State::Lists=$extra/lists -o Dir::State::status=/dev/null"
        apt-get $apt update --error-on=any
        apt-cache $apt pkgnames >"$extra/offered"
        offered() { grep -oE '[a-z0-9][a-z0-9+.-]+' | { grep -Fxf "$extra/offered" || true; } | sort -u; }
        { cat debian/control; find "$built" -name '*.deb' -exec dpkg-deb -f {} Pre-Depends Depends ';'; } | offered |
          xargs -r apt-cache $apt depends --recurse --important | offered |
          (cd "$extra/debs" && xargs -r apt-get $apt download)
        [ -z "$(ls "$extra/debs")" ] || set -- "$@" --context "$extra/debs"
      fi
      ocl-audit check . "$built" "$@" $OCL_AUDIT_ARGS \
        --report junit=ocl-audit.xml \
        --report codequality=ocl-audit-codequality.json
  after_script:
    # The facts are worth keeping, and these are quicker to download.
    - rm -rf .ocl-audit-cache/ocl-audit/apt .ocl-audit-cache/ocl-audit/debs
  artifacts:
    when: always
    reports:
      junit: ocl-audit.xml
      codequality: ocl-audit-codequality.json
