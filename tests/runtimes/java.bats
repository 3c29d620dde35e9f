load ../support/common
load linger

PROGRAMS=$BATS_TEST_DIRNAME/java
MAIN='^[^;]*;[^[][^;]*;.*Shapes\.main;'
BATCH="${MAIN}Shapes\\.run;Shapes\\.batch;"

setup_file() {
	command -v javac >/dev/null || return 0
	cd "$BATS_FILE_TMPDIR" || return
	javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 --release 11 -d . "$PROGRAMS"/{Linger,Shapes,Turn*}.java
	gcc -O2 -shared -fPIC -o libcross.so "$PROGRAMS/cross.c"
}

setup() {
	common_setup
	need_profiling
	need_command javac
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	cp "$BATS_FILE_TMPDIR"/*.{class,so} .
	# Compiling in the foreground gives the same code on a busy machine.
	JAVA=(java -Xbatch -XX:-UsePerfData -XX:CompileCommand=quiet '-XX:CompileCommand=exclude,Shapes::slow*')
}

teardown() {
	[[ ! $target ]] || kill "$target"
}

# Usage: share REGEX LEAST [MOST]. Of the samples in Shapes.batch().
share() {
	between "$(stack_share a.opar "$1" --focus 'Shapes\.batch')" "$2" "${3-100}"
}

# Prints each call from one method of Shapes to another that the source does not have.
false_calls() {
	opar export --format folded a.opar | sed -E 's/ [0-9]+$//; s/Shapes[.$]/@/g' | awk -F ';' '
		{ for (i = 2; i < NF; i++) if ($i $(i + 1) ~ /^@[a-z]+@[a-z]+$/) print $i $(i + 1) }' |
		sort -u | grep -vxE '@main@(run|doomed|nap)|@run@batch|@doomed@slowly|@slowly@run|@nested@outer|@outer@inner|@(batch|inner|fail)@spin|@batch@(nested|virtual|mixed|copying|throwing|lambda|foreign)|@mixed@slow|@slow@fast|@fast@slowest|@throwing@fail|@foreign@cross'
}

line_of() {
	grep -n "// line of $1" "$PROGRAMS/Shapes.java" | cut -d : -f 1
}

check_shapes() {
	record_lingering -F 2000 -- "${JAVA[@]}" Shapes 100 doomed,nested,virtual,mixed,copying,throwing,lambda,foreign,spin
	share "$MAIN" 97
	share "${MAIN}Shapes.doomed;Shapes.slowly;Shapes.run;Shapes.batch;Shapes.spin$" 5 25
	share "${BATCH}Shapes.nested;Shapes.outer;Shapes.inner;Shapes.spin$" 5 25
	share "${BATCH}Shapes.virtual;Shapes.(Square|Strip|Dot).area$" 0.5 25
	share "${BATCH}Shapes.mixed;Shapes.slow;Shapes.fast;Shapes.slowest$" 0.2 25
	share "${BATCH}Shapes.throwing;Shapes.fail;Shapes.spin$" 4 25
	share "${BATCH}Shapes.lambda;Shapes[$][$]Lambda.applyAsLong;Shapes.lambda[$]lambda[$]0;Shapes.spin$" 4 25
	share "${BATCH}Shapes.foreign;Shapes.cross;Java_Shapes_cross;native_work$" 2 15
	share "${BATCH}Shapes.foreign;Shapes.cross;Java_Shapes_cross;.*Shapes.𝛑back;Shapes.spin$" 2 15
	share "${BATCH}.*arraycopy" 4 25
	between "$(stack_share a.opar '^[^;]*;\[unwind failed')" 0 3
	run -1 false_calls
	run -0 opar report --by line a.opar
	contains "$output" "Shapes.java:$(line_of spin)"
}

# No sample in the thread of one copy has the name of another.
check_turns() {
	record_lingering -- "${JAVA[0]}" -Xbatch -XX:+UseSerialGC Turns 20
	opar export --format folded a.opar >stacks
	grep -q '^Turn999;.*;Turn999.run;Turn999.work' stacks
	run -1 grep -P '^(Turn\d+);.*;(?!\1)Turn\d+\.' stacks
}

@test "every kind of Java call is unwound and named, with no flags" {
	check_shapes
	run -0 opreport -l archive:a.opar
	contains "$output" 'long Shapes.spin(long)'
	run -0 opreport -X -l archive:a.opar
	contains "$output" 'name="long Shapes.spin(long)"'
}

@test "a class that is unloaded lends its name to no successor, and takes none" {
	check_turns
}

@test "a running JVM's interpreted frames and waits have their lines" {
	need_root
	"${JAVA[@]}" -Xint Shapes 600000 nested 3>&- &
	target=$!
	eventually test -e started
	opar record -o a.opar -p "$target" -d 0.5 --off-cpu
	share "${BATCH}Shapes.nested;Shapes.outer;Shapes.inner;Shapes.spin$" 90
	run -0 opar report --by line --sort total a.opar
	contains "$output" "Shapes.java:$(line_of outer)"
	between "$(stack_share a.opar '^Finalizer;[^[].*FinalizerThread\.run;.*Object\.wait' --event off-cpu)" 1 100
}

@test "an unknown HotSpot gives one note, and no names" {
	gcc -O1 -rdynamic -o future "$PROGRAMS/future_jvm.c"
	./future 3>&- &
	target=$!
	opar record -o a.opar -p "$target" -d 0.3 2>errors
	same "$(grep -c 'HotSpot 99.0.1+7 is not one that opar knows' errors)" 1
	between "$(stack_share a.opar '\[unnamed in jit\]')" 80 100
}

@test "every sampler gives Java's frames" {
	need_patience
	for sampler in perf timer; do
		opar record -o a.opar --sampler "$sampler" -- "${JAVA[@]}" Shapes 400 nested
		share "${BATCH}Shapes.nested;Shapes.outer;Shapes.inner;Shapes.spin$" 85
	done
}

use_release() {
	need_patience
	need_conda "openjdk-$1" --no-deps "openjdk=$1"
	JAVA[0]=$BUILD/openjdk-$1/bin/java
	contains "$("${JAVA[0]}" --version)" "openjdk $1"
}

@test "JDK 11" {
	use_release 11
	check_shapes
}

@test "JDK 25, with virtual threads" {
	use_release 25
	check_shapes
	check_turns
	"${JAVA[0]}c" -J-XX:TieredStopAtLevel=1 -d . "$PROGRAMS/Fibers.java"
	record_lingering -- "${JAVA[0]}" Fibers
	local carrier='ForkJoinWorkerThread.run;.*Continuation.run;'
	between "$(stack_share a.opar "^[^;]*;[^[].*$carrier.*Fibers.task;Fibers.before" --focus 'Fibers\.before')" 100 100
	between "$(stack_share a.opar "^[^;]*;.truncated.*$carrier.missing frames.;Fibers.descend" --focus 'Fibers\.after')" 100 100
}

@test "--sources stores a source that is where the class path suggests, unless it is newer" {
	mkdir -p app/src/main/java app/target/classes
	mv ./*.class app/target/classes
	cp "$PROGRAMS"/{Linger,Shapes}.java app/src/main/java
	touch -d yesterday app/src/main/java/*.java
	local command=(--sources -- "${JAVA[@]}" -cp none.jar:app/target/classes Shapes 200 spin)
	run -0 record_lingering "${command[@]}"
	lacks "$output" "Java's sources"
	contains "$(opar annotate a.opar Shapes.spin)" "// line of spin"

	echo "// edited" >>app/src/main/java/Shapes.java
	run -0 record_lingering "${command[@]}"
	contains "$output" "such as Shapes.java, are not stored"
}

@test "--sources finds the class path under hidepid" {
	need_patience
	need_namespace -m -p -f --mount-proc
	cp "$PROGRAMS/Shapes.java" .
	touch -d yesterday Shapes.java
	unshare -m -p -f --mount-proc sh -ec 'mount -o remount,hidepid=2 /proc; exec "$@"' sh \
		"$OPAR" record -o a.opar --sources -- "${JAVA[@]}" Shapes 200 spin
	rm Shapes.java
	contains "$(opar annotate a.opar Shapes.spin)" "// line of spin"
}

@test "doctor says that a JVM's methods are read" {
	need_patience
	"${JAVA[@]}" Shapes 20000 spin 3>&- &
	target=$!
	eventually test -e started
	run opar doctor -p $target
	contains "$output" "its methods and lines are read"
}

@test "unnamed code of the JVM and its launcher is hidden above a method" {
	record_lingering --objects ids -- "${JAVA[@]}" Shapes 150 spin
	between "$(stack_share a.opar 'unnamed in (java|libjli.so|libjvm.so)\];.*Shapes.main')" 0 0
	between "$(stack_share a.opar 'libjvm.so\];Shapes.main' --show-interpreter)" 10 100
}
