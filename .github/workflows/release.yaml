# A tag such as v0.1.0 publishes the image and the chart under ghcr.io/<this repository>, and makes a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      number: ${{ steps.read.outputs.number }}
      image: ${{ steps.read.outputs.image }}
    steps:
      - uses: actions/checkout@v5
      - id: read
        name: Compare the tag with the crate's version
        run: |
          number=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          [[ $GITHUB_REF_NAME == "v$number" ]] || { echo "Cargo.toml has the version $number" >&2; exit 1; }
          printf '%s\n' "number=$number" "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  check:
    needs: version
    uses: ./.github/workflows/ci.yaml

  # Each architecture builds on its own runner, as the compiler is slow under emulation.
  linux:
    needs: [version, check]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.version.outputs.image }}:${{ needs.version.outputs.number }}-${{ matrix.arch }}
      ARCHIVE: tunnelgate-${{ needs.version.outputs.number }}-linux-${{ matrix.arch }}.tar.gz
    steps:
      - uses: actions/checkout@v5
      - name: Build and try the image
        run: |
          docker build --tag "$IMAGE" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --name built --read-only "$IMAGE" --version
          docker cp built:/usr/local/bin/tunnelgate .
          tar -czf "$ARCHIVE" tunnelgate LICENSE
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: docker push "$IMAGE"
      - uses: actions/upload-artifact@v7
        with:
          name: linux-${{ matrix.arch }}
          path: ${{ env.ARCHIVE }}

  macos:
    needs: [version, check]
    runs-on: macos-15
    env:
      ARCHIVE: tunnelgate-${{ needs.version.outputs.number }}-darwin-arm64.tar.gz
    steps:
      - uses: actions/checkout@v5
      - name: Build
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          cargo "+$version" build --release --locked --package tunnelgate
          tar -czf "$ARCHIVE" LICENSE -C target/release tunnelgate
      - uses: actions/upload-artifact@v7
        with:
          name: darwin-arm64
          path: ${{ env.ARCHIVE }}

  publish:
    needs: [version, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      attestations: write
      # Signatures are keyless, and name this workflow.
      id-token: write
    env:
      IMAGE: ${{ needs.version.outputs.image }}
      VERSION: ${{ needs.version.outputs.number }}
    steps:
      - uses: actions/checkout@v5
      - uses: azure/setup-helm@v5
      - uses: sigstore/cosign-installer@v3
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Join the images
        run: docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION"-{amd64,arm64}
      - name: Point the chart and the manifest at the image
        run: |
          sed -i "s|^  repository: .*|  repository: $IMAGE|" deploy/helm/tunnelgate/values.yaml
          scripts/generate-deploy
          cp deploy/install.yaml dist/
          helm package deploy/helm/tunnelgate --destination dist
      - name: Push the chart
        run: helm push "dist/tunnelgate-$VERSION.tgz" "oci://$IMAGE/charts"
      - id: digests
        name: Sign the image and the chart
        run: |
          digest() { docker buildx imagetools inspect --raw "$1" | sha256sum | sed 's/^/sha256:/; s/ .*//'; }
          image=$(digest "$IMAGE:$VERSION")
          chart=$(digest "$IMAGE/charts/tunnelgate:$VERSION")
          cosign sign --yes --recursive "$IMAGE@$image"
          cosign sign --yes "$IMAGE/charts/tunnelgate@$chart"
          printf '%s\n' "image=$image" "chart=$chart" >>"$GITHUB_OUTPUT"
      # The binary does not list its crates, so they are read from the lock file.
      - uses: anchore/sbom-action@v0
        with:
          file: Cargo.lock
          output-file: dist/tunnelgate-${{ env.VERSION }}.spdx.json
          upload-artifact: false
          upload-release-assets: false
      - uses: actions/attest-sbom@v3
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.digests.outputs.image }}
          sbom-path: dist/tunnelgate-${{ env.VERSION }}.spdx.json
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.digests.outputs.image }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}/charts/tunnelgate
          subject-digest: ${{ steps.digests.outputs.chart }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd dist
          sha256sum tunnelgate-* install.yaml >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
