/** The class that Turns copies. */
public class Turn000 implements Runnable {
    static long sink;

    static void work() {
        for (long i = 0; i < 1000; i++) sink = (sink * 31 + i) % 1000003;
    }

    public void run() {
        for (int i = 0; i < 4000; i++) work();
    }
}
