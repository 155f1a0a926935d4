# Tags the built package for the Action, and publishes the daemon's image under the same name.
# It needs the variable IMAGE, as in example.com/acme/pawl. For a registry other than GitHub's own, it also needs the
# secrets REGISTRY_USER and REGISTRY_PASSWORD.
name: release
on:
  workflow_dispatch:
    inputs:
      version:
        description: The version in package.json, as in 0.3.0.
        required: true
permissions:
  contents: write
  packages: write
concurrency: release
jobs:
  release:
    runs-on: ubuntu-latest
    env:
      IMAGE: ${{ vars.IMAGE }}
      VERSION: ${{ inputs.version }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Check the inputs
        run: |
          test -n "$IMAGE" || { echo "::error::Set the repository's variable IMAGE."; exit 1; }
          test "$VERSION" = "$(node -p 'require("./package.json").version')" ||
            { echo "::error::package.json has another version."; exit 1; }
      - name: Build the package and the image
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.${GITHUB_SERVER_URL#https://}"
          npm ci
          npm run release
          docker build -f examples/daemon/Dockerfile -t "$IMAGE:$VERSION" .
          docker run --rm "$IMAGE:$VERSION" --version
      # The tag comes last, so that a run which fails can be repeated.
      - name: Publish both
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          printenv REGISTRY_PASSWORD | docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin
          docker push "$IMAGE:$VERSION"
          git push origin "v$VERSION"
