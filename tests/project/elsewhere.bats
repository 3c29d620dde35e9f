#!/usr/bin/env bats
# Building on systems other than Debian: what is said of missing packages, and the RPM.
load ../support/common

# Usage: system_with MANAGER.... Makes a PATH without apt, and modules that a test may take away.
system_with() {
	mkdir bin modules
	for tool in sed sort xargs tr grep cut echo dirname cc pkg-config protoc-c clang; do
		ln -s "$(type -P $tool)" bin
	done
	for manager; do ln -s /bin/false "bin/$manager"; done
	for folder in $(pkg-config --variable pc_path pkg-config | tr : ' '); do
		[[ ! -d $folder ]] || cp -rsn "$folder/." modules
	done
}

need() {
	PATH=$PWD/bin PKG_CONFIG_LIBDIR=$PWD/modules CC=cc "$ROOT/scripts/need-packages" "$ROOT/packages/$1"
}

@test "nothing is said where everything is there" {
	system_with dnf
	run -0 need build.txt
	[ -z "$output" ]
}

@test "a missing library is named with its package for the system's manager" {
	need_patience
	system_with
	rm modules/{libdw,capstone}.pc
	for advice in 'dnf install capstone-devel elfutils-devel' 'pacman -S capstone libelf' \
		'apk add capstone-dev elfutils-dev'; do
		ln -s /bin/false "bin/${advice%% *}"
		run -1 need build.txt
		same "$output" "Missing: capstone libdw"$'\n'"As root, run: $advice"
		rm "bin/${advice%% *}"
	done
	run -1 need build.txt
	[ "${#lines[@]}" = 4 ]
}

@test "a library that is too old, a missing header and a missing tool are named too" {
	system_with dnf
	sed -i 's/^Version:.*/Version: 2.56.4/' modules/glib-2.0.pc
	rm bin/protoc-c
	mkdir include && echo '#error absent' >include/xxhash.h
	CPPFLAGS=-Iinclude run -1 need build.txt
	contains "$output" "Missing: glib-2.0>=2.68 xxhash.h protoc-c"
	contains "$output" "dnf install glib2-devel protobuf-c-compiler xxhash-devel"
}

@test "a tool that only tests need is named, and stops nothing" {
	system_with pacman
	run -0 need test-install.txt
	contains "$output" "pacman -S help2man python"
}

@test "each package of the build has its other names, and the RPM asks for it" {
	grep -v '^#' "$ROOT/packages/build.txt" >wanted
	while read -r package; do
		names=$(awk -v package="$package" '$1 == package && NF == 5 { print $3 }' \
			"$ROOT/packages/elsewhere.tsv")
		echo "$package: $names"
		[[ $names ]]
		for name in $names; do grep -E "^BuildRequires:.* $name( |$)" "$ROOT/packages/opar.spec"; done
	done <wanted
	[[ $names ]]
}

# Usage: rpm_here ARGUMENT.... Works on a root of its own, where the libraries are not listed.
rpm_here() {
	rpm --root "$PWD/root" "$@"
}

@test "the RPM installs, runs the main job outside the checkout, and is removed" {
	need_patience
	need_root
	need_command rpmbuild
	MAKEFLAGS='' make -s -C "$ROOT" -o all BUILD="$BUILD" rpm RPM_DIR="$PWD"
	needs=$(rpm -qp --requires opar-*.rpm)
	for library in libdw.so.1 capstone libpfm; do contains "$needs" $library; done
	lacks "$needs" python
	same "$(rpm -qp --conflicts opar-*.rpm)" oprofile
	contains "$(opar --version)" "opar $(rpm -qp --qf '%{VERSION}' opar-*.rpm) "
	rpm_here -i --nodeps opar-*.rpm
	ls root/usr/share/{man/man1/operf.1.gz,doc/opar/NOTICE}
	gcc -O2 -g -o primes "$ROOT/examples/primes.c"
	root/usr/bin/opar record -d 0.3 -- ./primes || [ $? -gt 128 ]
	rm primes
	contains "$(root/usr/bin/opar report)" is_prime
	rpm_here -e opar
	[ -z "$(find root/usr -not -type d -not -path '*/rpm/*')" ]
}
