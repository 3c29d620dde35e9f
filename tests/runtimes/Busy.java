import java.lang.management.ManagementFactory;

/** Spends most of a second of CPU time in one compiled method, under another. */
public class Busy {
    static long sink;

    static void innerLoop() {
        for (int i = 0; i < 200000; i++) sink = (sink * 31 + i) % 1000003;
    }

    public static void main(String[] arguments) {
        var threads = ManagementFactory.getThreadMXBean();
        while (threads.getCurrentThreadCpuTime() < 800_000_000L) innerLoop();
    }
}
