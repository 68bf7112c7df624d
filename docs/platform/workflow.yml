# For a repository of many services, with the team's profiles in profiles/.
# A pull request must leave every service current. Once a week, the newest kgen
# proposes its changes.
name: kgen
on:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"

env:
  KGEN_SOURCE: ${{ vars.KGEN_SOURCE || 'https://git.example.com/platform/kgen' }}
  KGEN_READ_TOKEN: ${{ secrets.KGEN_READ_TOKEN }} # if that repository is private

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26"}
      - name: Install the newest kgen that a service pins
        run: |
          git config --global "credential.${KGEN_SOURCE%/*}.helper" '!f() { printf "username=token\npassword=%s\n" "$KGEN_READ_TOKEN"; }; f'
          git clone --quiet -- "${KGEN_SOURCE%%#*}" "$RUNNER_TEMP/kgen"
          pinned=$(git ls-files -z '*.kgen/lock.json' | xargs -0 jq -rs 'map(.build) | max_by([.time, .module]) | .revision // .module')
          git -C "$RUNNER_TEMP/kgen" checkout --quiet "$pinned" --
          make -C "$RUNNER_TEMP/kgen" install
      - run: kgen profiles check profiles
      # With --profiles, no service can name a laxer policy of its own.
      - run: kgen regen --check --diff --profiles profiles ./...

  update:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.KGEN_TOKEN }} # one that may push workflow files
      - uses: actions/setup-go@v5
        with: {go-version: "1.26"}
      - name: Install the newest kgen
        run: |
          git config --global "credential.${KGEN_SOURCE%/*}.helper" '!f() { printf "username=token\npassword=%s\n" "$KGEN_READ_TOKEN"; }; f'
          git clone --quiet -- "${KGEN_SOURCE%%#*}" "$RUNNER_TEMP/kgen"
          make -C "$RUNNER_TEMP/kgen" install
      # A service that needs a decision fails the job, and the others are proposed all the same.
      - run: kgen regen --profiles profiles ./... >"$RUNNER_TEMP/report.txt"
      - name: Propose the changes
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ secrets.KGEN_TOKEN }}
        run: |
          cat "$RUNNER_TEMP/report.txt"
          git add -A
          git diff --cached --quiet && exit 0
          git switch -c "kgen/$GITHUB_RUN_ID"
          git -c user.name=kgen -c user.email=kgen@example.com commit -m "Regenerate the services"
          git push origin HEAD
          { echo '```'; tail -c 60000 "$RUNNER_TEMP/report.txt"; echo '```'; } |
            gh pr create --title "Regenerate the services" --body-file -
