import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.ChangeEventFormat;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs Debezium's embedded engine once for each line of input, and discards its events unconverted.
 * A line is the number of events to wait for, and then properties, with tabs between. The answer is
 * the seconds from the first event to the last, so the engine's start is not counted.
 */
public class Drain {
  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      String[] parts = line.split("\t", 2);
      var properties = new Properties();
      properties.load(new StringReader(parts[1].replace('\t', '\n')));
      System.out.println("seconds " + drain(Long.parseLong(parts[0]), properties));
    }
    System.exit(0);
  }

  static double drain(long wanted, Properties properties) throws Exception {
    var seen = new AtomicLong();
    var first = new AtomicLong();
    var last = new CompletableFuture<Long>();
    var engine =
        DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
            .using(properties)
            .using(
                (boolean success, String message, Throwable error) ->
                    last.completeExceptionally(new RuntimeException(message, error)))
            .notifying(
                (events, committer) -> {
                  if (events.isEmpty()) return;
                  first.compareAndSet(0, System.nanoTime());
                  committer.markProcessed(events.get(events.size() - 1));
                  committer.markBatchFinished();
                  if (seen.addAndGet(events.size()) >= wanted) last.complete(System.nanoTime());
                })
            .build();
    var thread = new Thread(engine);
    thread.start();
    double seconds = (last.get(20, TimeUnit.MINUTES) - first.get()) / 1e9;
    Thread.sleep(2000); // For the offset that marks a finished snapshot.
    engine.close();
    thread.join();
    if (seen.get() != wanted) throw new IllegalStateException(seen + " events, not " + wanted);
    return seconds;
  }
}
