# Generates the service from kgen.yaml on the first push, and removes itself.
name: generate
on:
  push:
    branches: [main]

jobs:
  generate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.KGEN_TOKEN }} # one that may push workflow files
      - uses: actions/setup-go@v5
        with: {go-version: "1.26"}
      - name: Install kgen
        env:
          REPOSITORY: ${{ vars.KGEN_SOURCE }}
        run: git clone --depth 1 "$REPOSITORY" "$RUNNER_TEMP/kgen" && make -C "$RUNNER_TEMP/kgen" install
      - run: kgen new . --answers kgen.yaml
      - run: kgen regen --check
      - name: Commit
        run: |
          git rm -q .github/workflows/generate.yml
          git add -A
          git -c user.name=kgen -c user.email=kgen@example.com commit -m "Generate the service"
          git push
