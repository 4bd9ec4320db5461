#!/usr/bin/env bash
# Usage: install-missing.sh NEED...
# Installs those of the named programs that this machine lacks, and says so.
# It uses the system's package manager where it may, and otherwise conda-forge,
# into .cache/tools. When nothing is missing it prints and changes nothing.
# shellcheck disable=SC2329 # The install_* functions are called by name.
set -euo pipefail

tools=$(cd "$(dirname "$0")/.." && pwd)/.cache/tools
PATH=$tools/bin:$PATH

# A dash means that the manager has no such package, or only one that is too old.
packages='
need      apt              dnf                brew           conda          description
go        -                -                  go             go             Go 1.26
node      -                -                  node           nodejs=22      Node.js 20.19 or later, with npm
cc        build-essential  gcc                -              -              a C compiler
bwrap     bubblewrap       bubblewrap         -              bubblewrap     bubblewrap
rg        ripgrep          ripgrep            ripgrep        ripgrep        ripgrep
git       git              git                git            git            git
ssh       openssh-client   openssh-clients    openssh        openssh        the OpenSSH client
curl      curl             curl               curl           curl           curl
postgres  postgresql       postgresql-server  postgresql@17  postgresql=17  the PostgreSQL server, 14 or later
venv      python3-venv     python3            python         python         Python 3 with venv
chromium  chromium         chromium           -              -              Chromium or Chrome
'

# lookup NEED COLUMN prints one cell of the table; the description is the rest of the row.
lookup() {
  local need apt dnf brew conda description
  # shellcheck disable=SC2034 # The cells are read by name.
  while read -r need apt dnf brew conda description; do
    if [[ $need == "$1" ]]; then
      echo "${!2:--}"
      return
    fi
  done <<<"$packages"
  fail "install-missing.sh does not know \"$1\"."
}

fail() {
  echo "$*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

present() {
  case $1 in
  bwrap) [[ $OSTYPE != linux* ]] || has bwrap ;;
  chromium) has chromium || has chromium-browser || has google-chrome ;;
  node) has npm && node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 100 + +b >= 2019 ? 0 : 1)' ;;
  postgres) has_postgres ;;
  venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
  *) has "$1" ;;
  esac
}

# The server looks in the same places: see internal/store/postgres/embedded/installation.go.
has_postgres() {
  local initdb
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
    /usr/libexec/postgresql*/initdb {/opt/homebrew,/usr/local}/opt/postgresql*/bin/initdb; do
    if [[ -x $initdb && $("$initdb" --version 2>/dev/null) =~ \)\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 14)); then
      return 0
    fi
  done
  return 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# sudo may ask for a password only where someone can type it.
may_be_root() {
  ((EUID == 0)) || { has sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; }
}

system_manager() {
  if has apt-get && may_be_root; then
    echo apt
  elif has dnf && may_be_root; then
    echo dnf
  elif has brew; then
    echo brew
  else
    echo none
  fi
}

install_apt() {
  # Debian's package would otherwise create a system-wide database and start it on port 5432.
  local no_cluster=/etc/postgresql-common/createcluster.d/keel-install.conf status=0
  if [[ " $* " == *" postgresql "* ]]; then
    as_root mkdir -p "${no_cluster%/*}"
    echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
  fi
  # One unreachable source fails the update, though the others may have all that is needed.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" || status=$?
  as_root rm -f "$no_cluster"
  return "$status"
}

install_dnf() { as_root dnf install -y "$@"; }

install_brew() { brew install "$@"; }

install_conda() {
  local verb=create
  if [[ -d $tools/conda-meta ]]; then verb=install; fi
  micromamba "$verb" --quiet --yes --prefix "$tools" --channel conda-forge "$@"
}

# install MANAGER WHERE installs what that manager has of the missing programs.
install() {
  local need package wanted=()
  for need in $(missing); do
    package=$(lookup "$need" "$1")
    if [[ $package != - ]]; then wanted+=("$package"); fi
  done
  if ((${#wanted[@]} > 0)); then
    echo "Installing ${wanted[*]} $2"
    "install_$1" "${wanted[@]}" || true # What is still missing goes to the next manager, or is listed.
    hash -r
  fi
}

missing() {
  local need
  for need in "${needs[@]}"; do
    present "$need" || echo "$need"
  done
}

needs=("$@")
[[ -n $(missing) ]] || exit 0

manager=$(system_manager)
if [[ $manager != none ]]; then install "$manager" "with $manager"; fi
if has micromamba; then install conda "from conda-forge into .cache/tools"; fi

[[ -n $(missing) ]] || exit 0
echo "Keel needs these programs and could not install them:" >&2
for need in $(missing); do
  echo "  $(lookup "$need" description)" >&2
done
fail "Install them and try again. With root, sudo or micromamba, most are installed for you."
