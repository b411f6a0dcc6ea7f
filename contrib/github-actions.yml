# Builds a packaging repository and audits the result. Copy it to .github/workflows/,
# and set the repository variable OCL_AUDIT_GIT to the git repository of ocl-audit.
---
name: ocl-audit

'on': [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  audit:
    runs-on: ubuntu-latest
    container: debian:sid
    steps:
      - name: Install the tools
        env:
          OCL_AUDIT_GIT: ${{ vars.OCL_AUDIT_GIT }}
        run: |
          apt-get update
          apt-get install -y --no-install-recommends build-essential ca-certificates cargo git
          cargo install --locked --root /usr/local --git "${OCL_AUDIT_GIT:?}" ocl-audit
      - uses: actions/checkout@v4
      - name: Build the packages
        run: |
          apt-get build-dep -y ./
          dpkg-buildpackage --build=binary --no-sign
      - name: Audit them
        run: |
          ocl-audit check --suite sid --report sarif=ocl-audit.sarif \
            --report markdown="$GITHUB_STEP_SUMMARY"
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('ocl-audit.sarif') != '' }}
        with:
          sarif_file: ocl-audit.sarif
