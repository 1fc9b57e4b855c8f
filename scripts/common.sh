# Shared by the scripts in this folder; source it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Installs those of the named packages that are missing, saying so first.
install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing missing packages with apt-get: ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
    local packages
    mapfile -t packages < <(grep -v '^#' "$root/scripts/packages.txt")
    install_packages "${packages[@]}"
}

# build FOLDER TARGET [CMAKE FLAG...]. Prints to standard error, so that results can be piped.
build() {
    local folder=$root/$1 target=$2
    shift 2
    [[ -f $folder/CMakeCache.txt ]] || set -- -G Ninja "$@"
    if (($#)); then
        cmake -S "$root" -B "$folder" --log-level=WARNING "$@" >&2
    fi
    cmake --build "$folder" --target "$target" --parallel "$(nproc)" >&2
}
