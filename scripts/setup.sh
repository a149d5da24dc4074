# shellcheck shell=bash
# Sourced by the other scripts. Each need_* function installs something if it is
# missing, and says so first. Debian packages go on the machine; the rest stays
# in .tools and node_modules.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
PATH=$PWD/.tools/conda/bin:$PWD/.tools/bin:$PATH:/usr/sbin

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

have go || die "install Go 1.26 or later first"

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

have_package() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# preseed 'PACKAGE QUESTION TYPE ANSWER' answers what a Debian package would ask as it is installed.
preseed() { have_package "${1%% *}" || as_root debconf-set-selections <<<"$1"; }

# need_debian [PROGRAM:]PACKAGE... (a PROGRAM that begins with a slash is a file)
need_debian() {
	local pair missing=() unwanted=()
	for pair; do
		case $pair in
		/*:*) [[ -e ${pair%:*} ]] ;;
		*:*) have "${pair%:*}" ;;
		*) have_package "$pair" ;;
		esac || missing+=("${pair#*:}")
	done
	((${#missing[@]})) || return 0
	have apt-get || die "install what Debian calls ${missing[*]}, and run this again"
	# The tests want these programs, and not the servers that Debian starts with them.
	for pair in openssh-server:ssh prometheus:prometheus nginx-light:nginx apache2:apache2 \
		transmission-daemon:transmission-daemon deluge-web:deluge-web dovecot-core:dovecot \
		rabbitmq-server:rabbitmq-server erlang-base:epmd.socket zabbix-server-mysql:zabbix-server \
		glewlwyd:glewlwyd tt-rss:tt-rss request-tracker5:request-tracker5 exim4-base:exim4 \
		tryton-server:tryton-server slapd:slapd sogo:sogo memcached:memcached \
		liblemonldap-ng-portal-perl:liblemonldap-ng-portal-perl.timer \
		liblemonldap-ng-handler-perl:liblemonldap-ng-handler-perl.timer; do
		have_package "${pair%:*}" || unwanted+=("$pair")
	done
	say "installing ${missing[*]} with apt-get"
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y -qq \
		--no-install-recommends "${missing[@]}" >/dev/null
	for pair in "${unwanted[@]}"; do
		if [[ -d /run/systemd/system ]] && have_package "${pair%:*}"; then
			say "turning off the ${pair#*:} service, which came with that"
			as_root systemctl disable --now "${pair#*:}"
		fi
	done
}

# Any Chrome will do for the demo.
need_browser() {
	[[ -n ${SIGNEDIN_BROWSER-} ]] || have chromium-headless-shell || have chromium || have google-chrome ||
		need_debian chromium-headless-shell:chromium-headless-shell
}

from_conda() {
	local verb=create
	[[ ! -d .tools/conda/conda-meta ]] || verb=install
	say "installing $1 from conda-forge into .tools"
	micromamba "$verb" -q -y -p "$PWD/.tools/conda" --override-channels -c conda-forge "$1" >/dev/null
	hash -r
}

# need_node MAJOR
need_node() {
	new_enough() { have node && have npm && (($(node -p 'parseInt(process.versions.node)') >= $1)); }
	if new_enough "$1"; then
		return
	elif have micromamba; then
		from_conda nodejs=22
	else
		need_debian node:nodejs npm:npm
	fi
	new_enough "$1" || die "install Node $1 or later, or micromamba to fetch it with, and run this again"
}

# need_npm FOLDER...
need_npm() {
	local dir
	for dir; do
		[[ $dir/package-lock.json -nt $dir/node_modules/.package-lock.json ]] || continue
		say "installing the npm packages of $dir"
		(cd "$dir" && npm ci --no-audit --no-fund --loglevel=error >/dev/null)
	done
}

need_linter() {
	local version=2.12.2
	# conda-forge's build does not know its own version.
	if compgen -G ".tools/conda/conda-meta/golangci-lint-$version-*" >/dev/null ||
		{ have golangci-lint && [[ $(golangci-lint version) == *" $version "* ]]; }; then
		return
	elif have micromamba; then
		from_conda "golangci-lint=$version"
	else
		say "building golangci-lint $version into .tools"
		GOBIN=$PWD/.tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
}

# What the test site needs, and so the demo, the soak test and the benchmarks.
need_site() {
	need_browser
	need_debian curl:curl
	need_node 20
	need_npm internal/testing/testsite
}

# offline COMMAND... runs a command in a network namespace that has only loopback,
# because real apps call home.
offline() {
	local namespaces=(--net)
	((EUID == 0)) || namespaces+=(--map-root-user)
	need_debian ip:iproute2
	if unshare "${namespaces[@]}" ip link set lo up 2>/dev/null; then
		unshare "${namespaces[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
	else
		say "this machine allows no network namespace, so the apps can reach its network"
		"$@"
	fi
}

# run_tests ARGUMENT... is "go test", and fails if a test skips for anything that
# could have been installed.
run_tests() {
	local expected=()
	((EUID == 0)) || expected+=('needs root')
	[[ -e .git ]] || expected+=('needs a git checkout')
	can_contain || expected+=('needs namespaces')
	go test -json "$@" | go run ./internal/testing/report "${expected[@]}"
}

# can_contain succeeds where a test could boot a systemd of its own.
can_contain() {
	unshare --mount --pid --net --cgroup --fork true 2>/dev/null && grep -qw overlay /proc/filesystems &&
		[[ -w $(findmnt --first-only --noheadings --types=cgroup2 --output=TARGET) ]]
}
