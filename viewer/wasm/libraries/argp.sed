# gnulib words these otherwise than glibc, and the output must be the native program's.
s/"give \(this help list\|a short usage message\)"/"Give \1"/
s/"print program version"/"Print program version"/
s/Try '%s --help' or '%s --usage'/Try `%s --help' or `%s --usage'/
