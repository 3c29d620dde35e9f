import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Runs copies of one class in turn, each in a thread of its own name, and unloads each before the
 * next. So their methods, and their compiled code, come to the same addresses.
 */
public class Turns {
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static void takeTurn(String text, String name, int rounds) throws Exception {
        byte[] bytes = text.replace("Turn000", name).getBytes(StandardCharsets.ISO_8859_1);
        Runnable task = (Runnable) new Loader().define(bytes).getConstructor().newInstance();
        Thread thread = new Thread(() -> { for (int i = 0; i < rounds; i++) task.run(); }, name);
        thread.start();
        thread.join();
    }

    public static void main(String[] arguments) throws Exception {
        String text = Files.readString(Path.of("Turn000.class"), StandardCharsets.ISO_8859_1);
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            takeTurn(text, "Turn" + (100 + i), 1);
            System.gc();
            System.gc();
        }
        takeTurn(text, "Turn999", 20);
        Linger.ifAsked();
    }
}
