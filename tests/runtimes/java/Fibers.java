/** Works in a virtual thread, which now and then leaves its carrier from deep in its stack. */
public class Fibers {
    static long sink;

    static void spin() {
        for (long i = 0; i < 20000000; i++) sink = (sink * 31 + i) % 1000003;
    }

    static void before() { spin(); }

    static void after() { spin(); }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            Thread.yield();
            after();
        }
    }

    static void task() {
        before();
        descend(200);
    }

    public static void main(String[] arguments) throws Exception {
        Thread.startVirtualThread(Fibers::task).join();
        Linger.ifAsked();
    }
}
