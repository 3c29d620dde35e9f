import java.lang.management.ManagementFactory;
import java.util.function.LongUnaryOperator;

/** Makes calls of many kinds, for some CPU time each. Its callers and lines are known to the tests. */
public class Shapes {
    static long sink;
    static final int[] from = new int[4000], to = new int[4000];
    static final RuntimeException failure = new RuntimeException();

    interface Shape { long area(long x); }
    static class Square implements Shape { public long area(long x) { return x * x; } }
    static class Strip implements Shape { public long area(long x) { return x * 3; } }
    static class Dot implements Shape { public long area(long x) { return x & 1; } }
    static final Shape[] shapes = { new Square(), new Strip(), new Dot() };

    static long spin(long x) {
        for (long i = 0; i < 3000; i++) x = (x * 31 + i) % 1000003; // line of spin
        return x;
    }

    static long inner(long x) { return spin(x) + 1; }

    static long outer(long x) {
        return inner(x) + 1; // line of outer
    }

    static void nested() { sink = outer(sink); }

    static void virtual() { for (int i = 0; i < 300; i++) sink += shapes[i % 3].area(i); }

    // The tests keep the slow ones interpreted. Arguments on the stack make adapters move its pointer.
    static long slow(long a, long b, long c, long d, long e, long f, long g, long h) { return fast(h, g, f, e, d, c, b, a); }
    static long fast(long a, long b, long c, long d, long e, long f, long g, long h) { return slowest(a + h); }
    static long slowest(long x) { return x + 1; }
    static void mixed() { for (int i = 0; i < 100; i++) sink += slow(i, 1, 2, 3, 4, 5, 6, 7); }

    static void copying() { System.arraycopy(from, 0, to, 0, from.length); }

    static long fail(long x) { if (spin(x) >= 0) throw failure; return 0; }
    static void throwing() { try { fail(sink & 255); } catch (RuntimeException e) { sink++; } }

    static void lambda() {
        LongUnaryOperator operator = x -> spin(x);
        sink = operator.applyAsLong(sink);
    }

    static native long cross(long x);
    static long 𝛑back(long x) { return spin(x); }
    static void foreign() { sink = cross(sink); }

    // Loading a second subclass invalidates the compiled code that waits for the callee.
    static class Base { long get() { return 1; } }
    static class Late extends Base { long get() { return 2; } }
    static Base base = new Base();
    static void slowly(boolean loads) throws Exception {
        if (loads) base = (Base) Class.forName("Shapes$Late").getDeclaredConstructor().newInstance();
        if (loads) run("spin");
    }
    static long doomed(boolean loads) throws Exception { slowly(loads); return base.get(); }

    static long milliseconds;

    static void run(String kind) {
        var threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + milliseconds * 1000000;
        while (threads.getCurrentThreadCpuTime() < end) batch(kind);
    }

    static void batch(String kind) {
        for (int i = 0; i < 100; i++) {
            switch (kind) {
            case "nested": nested(); break;
            case "virtual": virtual(); break;
            case "mixed": mixed(); break;
            case "copying": copying(); break;
            case "throwing": throwing(); break;
            case "lambda": lambda(); break;
            case "foreign": foreign(); break;
            default: sink = spin(sink);
            }
        }
    }

    static void nap() throws Exception { Thread.sleep(milliseconds); }

    public static void main(String[] arguments) throws Exception {
        milliseconds = Long.parseLong(arguments[0]);
        System.load(new java.io.File("libcross.so").getAbsolutePath());
        new java.io.File("started").createNewFile();
        for (String kind : arguments[1].split(",")) {
            if (kind.equals("nap")) {
                nap();
            } else if (kind.equals("doomed")) {
                for (int i = 0; i <= 30000; i++) sink += doomed(i == 30000);
            } else {
                run(kind);
            }
        }
        Linger.ifAsked();
    }
}
