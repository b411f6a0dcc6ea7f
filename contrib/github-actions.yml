# Builds a packaging repository and audits the result. Copy it to .github/workflows/, and set
# the repository variable OCL_AUDIT_DEB or OCL_AUDIT_GIT. docs/ci.md lists the variables.
---
name: ocl-audit

'on': [push, pull_request]

permissions:
  # A private repository needs this one too for the SARIF upload.
  actions: read
  contents: read
  security-events: write

jobs:
  audit:
    runs-on: ubuntu-latest
    container:
      image: debian:sid
      # Docker's default profile forbids the sandbox of the probes.
      options: ${{ vars.OCL_AUDIT_RUN == '1' && '--privileged' || '--init' }}
    defaults:
      run:
        # With pipefail, so that tee does not hide a failed build.
        shell: bash
    env:
      OCL_AUDIT_DEB: ${{ vars.OCL_AUDIT_DEB }}
      OCL_AUDIT_DEB_SHA256: ${{ vars.OCL_AUDIT_DEB_SHA256 }}
      OCL_AUDIT_GIT: ${{ vars.OCL_AUDIT_GIT }}
      OCL_AUDIT_BRANCH: ${{ vars.OCL_AUDIT_BRANCH }}
      OCL_AUDIT_SUITE: ${{ vars.OCL_AUDIT_SUITE || 'sid' }}
      OCL_AUDIT_RUN: ${{ vars.OCL_AUDIT_RUN }}
      OCL_AUDIT_ARGS: ${{ vars.OCL_AUDIT_ARGS }}
    steps:
      - name: Install the tools
        run: |
          apt-get update
          apt-get install -y --no-install-recommends build-essential ca-certificates curl git jq
          [ "$OCL_AUDIT_RUN" != 1 ] || apt-get install -y --no-install-recommends bubblewrap
      - uses: actions/checkout@v4

      - name: Install a ready ocl-audit
        if: env.OCL_AUDIT_DEB != ''
        run: |
          deb=$(mktemp --suffix=.deb)
          case $OCL_AUDIT_DEB in
            *://*) curl -fsSL -o "$deb" "$OCL_AUDIT_DEB" ;;
            *) cp "$OCL_AUDIT_DEB" "$deb" ;;
          esac
          [ -z "$OCL_AUDIT_DEB_SHA256" ] || echo "$OCL_AUDIT_DEB_SHA256  $deb" | sha256sum --check
          apt-get install -y --no-install-recommends "$deb"

      - name: Or find the commit to build it from
        id: source
        if: env.OCL_AUDIT_DEB == ''
        run: |
          : "${OCL_AUDIT_GIT:?set it, or OCL_AUDIT_DEB}"
          ref=${OCL_AUDIT_BRANCH:+refs/heads/$OCL_AUDIT_BRANCH}
          commit=$(git -C / ls-remote --exit-code "$OCL_AUDIT_GIT" "${ref:-HEAD}" | sed -n '1s/\t.*//p')
          echo "commit=$commit" >>"$GITHUB_OUTPUT"
          echo /opt/ocl-audit/bin >>"$GITHUB_PATH"
      - uses: actions/cache/restore@v4
        id: cache
        if: env.OCL_AUDIT_DEB == ''
        with:
          path: /opt/ocl-audit
          key: ocl-audit-${{ runner.arch }}-${{ steps.source.outputs.commit }}
      - name: Build ocl-audit
        id: compile
        if: env.OCL_AUDIT_DEB == '' && steps.cache.outputs.cache-hit != 'true'
        env:
          COMMIT: ${{ steps.source.outputs.commit }}
        run: |
          apt-get install -y --no-install-recommends cargo
          cargo install --locked --root /opt/ocl-audit --git "$OCL_AUDIT_GIT" --rev "$COMMIT" ocl-audit
      # Saved at once, because findings fail the job.
      - uses: actions/cache/save@v4
        if: steps.compile.outcome == 'success'
        with:
          path: /opt/ocl-audit
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - name: Build the packages
        run: |
          apt-get build-dep -y ./
          version=$(dpkg-parsechangelog -S Version)
          log=../$(dpkg-parsechangelog -S Source)_${version#*:}_$(dpkg --print-architecture).build
          dpkg-buildpackage --build=binary --no-sign 2>&1 | tee "$log"
      - name: Audit them
        run: |
          read -ra options <<<"$OCL_AUDIT_ARGS"
          [ "$OCL_AUDIT_RUN" != 1 ] || options+=(--run)
          ocl-audit check --suite "$OCL_AUDIT_SUITE" --only-new "${options[@]}" \
            --report sarif=ocl-audit.sarif --report markdown="$GITHUB_STEP_SUMMARY"
      # Code scanning ignores suppressions, and would raise an alert for each.
      - name: Leave out the overridden findings
        if: ${{ !cancelled() && hashFiles('ocl-audit.sarif') != '' }}
        run: |
          jq 'del(.runs[].results[]? | select(.suppressions | length > 0))' ocl-audit.sarif >ocl-audit-open.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('ocl-audit-open.sarif') != '' }}
        with:
          sarif_file: ocl-audit-open.sarif
