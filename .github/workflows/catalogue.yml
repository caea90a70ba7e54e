name: Catalogue

on:
  schedule:
    - cron: '17 5 * * 1'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  propose:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: bash scripts/github/install.sh
      - run: node dist/scripts/catalogue.js >"$RUNNER_TEMP/changes.md"
      - name: Open or update the pull request
        run: |
          [ -s "$RUNNER_TEMP/changes.md" ] || exit 0
          printf '\nBefore you merge, follow "Add a release" in docs/contributing.md.\n' >>"$RUNNER_TEMP/changes.md"
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --all --message 'Update the catalogue of releases'
          gh auth setup-git
          git push --force origin HEAD:refs/heads/catalogue
          if [ "$(gh pr list --head catalogue --json number --jq length)" = 0 ]; then
            gh pr create --head catalogue --title 'Update the catalogue of releases' --body-file "$RUNNER_TEMP/changes.md"
          else
            gh pr edit catalogue --body-file "$RUNNER_TEMP/changes.md"
          fi
        env:
          GH_TOKEN: ${{ github.token }}
