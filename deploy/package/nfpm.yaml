# scripts/package runs nfpm with this file, in a folder that it has filled.
name: signedin
arch: ${GOARCH}
version: ${VERSION}
section: net
maintainer: The signedin authors
license: MIT
description: |-
  ssh-agent for browser sessions
  Keeps you signed in to web apps that have a login page and no API key,
  and lends the sessions to your own tools.
recommends:
  - ca-certificates
  - chromium
umask: 0o022
contents:
  - { src: signedin, dst: /usr/bin/signedin, file_info: { mode: 0o755 } }
  - { src: signedin-mcp, dst: /usr/bin/signedin-mcp, file_info: { mode: 0o755 } }
  - { src: deploy/user/*, dst: /usr/lib/systemd/user/ }
  - { src: deploy/system/*, dst: /usr/lib/systemd/system/ }
  - { src: man/*, dst: /usr/share/man/man1/ }
  - { src: signedin.bash, dst: /usr/share/bash-completion/completions/signedin }
  - { src: signedin.fish, dst: /usr/share/fish/vendor_completions.d/signedin.fish }
  - { src: signedin.zsh, dst: /usr/share/zsh/vendor-completions/_signedin, packager: deb }
  - { src: signedin.zsh, dst: /usr/share/zsh/site-functions/_signedin, packager: rpm }
  - { src: deploy/prometheus/alerts.yml, dst: /usr/share/signedin/alerts.yml }
  - { src: doc, dst: /usr/share/doc/signedin, type: tree }
  - { src: LICENSE, dst: /usr/share/doc/signedin/copyright, packager: deb }
  - { src: LICENSE, dst: /usr/share/licenses/signedin/LICENSE, type: license, packager: rpm }
scripts:
  postinstall: deploy/package/postinstall
  preremove: deploy/package/preremove
  postremove: deploy/package/postremove
