# An ocl-audit job for Salsa CI. docs/ci.md shows how to include it.
---
variables:
  SALSA_CI_DISABLE_OCL_AUDIT: '0'
  # The git repository from which ocl-audit is built, and a branch in it.
  OCL_AUDIT_GIT: ''
  OCL_AUDIT_BRANCH: main
  # The rest of the stack comes from this suite. Empty for none.
  OCL_AUDIT_SUITE: sid
  OCL_AUDIT_ARGS: ''

ocl-audit:
  stage: test
  image: debian:sid
  needs:
    - job: build
      artifacts: true
  rules:
    - if: $SALSA_CI_DISABLE_OCL_AUDIT =~ /^(1|yes|true)$/
      when: never
    - if: $SALSA_CI_DISABLE_ALL_TESTS =~ /^(1|yes|true)$/
      when: never
    - when: on_success
  variables:
    # The packaging and its overrides are audited too.
    GIT_STRATEGY: fetch
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates cargo gcc libc6-dev
    - cargo install --locked --root /usr/local --git "${OCL_AUDIT_GIT:?}" --branch "$OCL_AUDIT_BRANCH" ocl-audit
  script:
    - |
      ocl-audit check . "${WORKING_DIR:-debian/output}" \
        ${OCL_AUDIT_SUITE:+--suite "$OCL_AUDIT_SUITE"} $OCL_AUDIT_ARGS \
        --report junit=ocl-audit.xml \
        --report codequality=ocl-audit-codequality.json
  artifacts:
    when: always
    reports:
      junit: ocl-audit.xml
      codequality: ocl-audit-codequality.json
