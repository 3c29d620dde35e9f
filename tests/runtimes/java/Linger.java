/** See linger.bash. */
class Linger {
    static void ifAsked() throws Exception {
        if (System.getenv("LINGER") == null) return;
        new java.io.File("finished").createNewFile();
        System.in.read();
    }
}
