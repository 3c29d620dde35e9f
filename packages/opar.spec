# `make rpm` builds this in the tree itself. To build from a tarball, give rpmbuild
# --define 'opar_version X'. On RHEL, some of the libraries are in the CRB and EPEL repositories.
%{!?opar_build: %global opar_build build}
# Only opar-fleet needs Python.
%global __requires_exclude_from ^%{_bindir}/opar-fleet$

Name:           opar
Version:        %{opar_version}
Release:        1%{?dist}
Summary:        Profiler whose recordings are complete, portable archives
# opar's own, then those of the code that is linked in. See NOTICE.
License:        MIT AND LGPL-2.0-or-later AND GPL-2.0-or-later AND BSD-2-Clause
Source0:        opar-%{version}.tar.gz

BuildRequires:  gcc make pkgconf-pkg-config help2man python3 protobuf-c-compiler
BuildRequires:  glibc-devel kernel-headers binutils-devel
BuildRequires:  glib2-devel >= 2.68
BuildRequires:  elfutils-devel elfutils-libelf-devel elfutils-debuginfod-client-devel
BuildRequires:  capstone-devel jansson-devel libarchive-devel libdeflate-devel libpfm-devel
BuildRequires:  libseccomp-devel libxml2-devel libzstd-devel nettle-devel protobuf-c-devel
BuildRequires:  ncurses-devel xxhash-devel xz-devel
BuildRequires:  clang libbpf-devel
# These are loaded on use, so rpmbuild does not see them.
Requires:       capstone libpfm ncurses-libs
Recommends:     elfutils-debuginfod-client
Suggests:       python3
Conflicts:      oprofile

%description
opar samples programs on Linux, and stores the samples with an exact copy of
every binary and debug file that they refer to. On any other machine it turns
that one file into reports, flame graphs, XML, JSON and other formats. It
also provides OProfile's commands.

%prep
%autosetup

%build
%{?set_build_flags}
%make_build BUILD='%{opar_build}'

%install
%make_install BUILD='%{opar_build}' PREFIX=%{_prefix}
# The recorders that --ssh sends are there only after `make static`.
mkdir -p %{buildroot}%{_prefix}/libexec/opar

%files
%{_bindir}/*
%{_prefix}/lib/systemd/system/opar-*
%{_prefix}/libexec/opar
%{_datadir}/bash-completion/completions/opar
%{_datadir}/opar
%doc %{_datadir}/doc/opar
%{_mandir}/man1/*
