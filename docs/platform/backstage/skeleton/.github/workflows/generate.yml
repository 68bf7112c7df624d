# Generates the service from kgen.yaml on the first push, and removes itself.
name: generate
on:
  push:
    branches: [main]

env:
  KGEN_SOURCE: ${{ vars.KGEN_SOURCE || 'https://git.example.com/platform/kgen' }}
  KGEN_READ_TOKEN: ${{ secrets.KGEN_READ_TOKEN }} # if kgen or the profiles are private
  KGEN_REF: v0.2.0 # for this run only; the service then pins it in its lock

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
        run: |
          git config --global "credential.${KGEN_SOURCE%/*}.helper" '!f() { printf "username=token\npassword=%s\n" "$KGEN_READ_TOKEN"; }; f'
          git clone --quiet -- "${KGEN_SOURCE%%#*}" "$RUNNER_TEMP/kgen"
          git -C "$RUNNER_TEMP/kgen" checkout --quiet "$KGEN_REF" --
          make -C "$RUNNER_TEMP/kgen" install
      - run: kgen new . --answers kgen.yaml
      - run: kgen regen --check
      - name: Commit
        run: |
          git rm -q .github/workflows/generate.yml
          git add -A
          git -c user.name=kgen -c user.email=kgen@example.com commit -m "Generate the service"
          git push
