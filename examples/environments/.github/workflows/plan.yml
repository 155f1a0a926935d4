name: plan

on:
  pull_request:
  merge_group:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: plan-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        cluster: [staging, production]
    steps:
      - uses: YOUR_ORG/pawl@v1
        with:
          name: ${{ matrix.cluster }}
          path: ${{ matrix.cluster }}
