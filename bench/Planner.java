import static org.apache.iceberg.types.Types.NestedField.optional;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;

/**
 * Iceberg Java's part in the plan benchmark, on the lake in the folder that is its argument. It
 * answers each line of its input with one line:
 *
 * <pre>
 * create TABLE FIRST_DAY DAYS FILES MANIFESTS CLUSTERED  ->  done
 * plan TABLE DAY                                         ->  SECONDS PATH...
 * </pre>
 */
public class Planner {
  static final long DAY_MICROS = 86_400_000_000L;
  static final Schema SCHEMA =
      new Schema(
          optional(1, "id", Types.LongType.get()),
          optional(2, "ts", Types.TimestampType.withoutZone()),
          optional(3, "customer_id", Types.LongType.get()),
          optional(4, "quantity", Types.IntegerType.get()),
          optional(5, "amount", Types.DecimalType.of(12, 2)),
          optional(6, "discount", Types.DoubleType.get()),
          optional(7, "paid", Types.BooleanType.get()),
          optional(8, "ship_date", Types.DateType.get()),
          optional(9, "status", Types.StringType.get()),
          optional(10, "city", Types.StringType.get()),
          optional(11, "token", Types.StringType.get()),
          optional(12, "note", Types.StringType.get()));

  static final Random random = new Random(1);

  static Object bound(Types.NestedField column, int day, boolean upper) {
    int number = random.nextInt(1000) + (upper ? 1_000_000 : 0);
    return switch (column.type().typeId()) {
      case TIMESTAMP -> day * DAY_MICROS + (upper ? DAY_MICROS - number : number);
      case LONG -> day * 1_000_000L + number;
      case INTEGER -> number;
      case DATE -> day + (upper ? 30 : 0);
      case DECIMAL -> BigDecimal.valueOf(number, 2);
      case DOUBLE -> number / 7.0;
      case BOOLEAN -> upper;
      default -> (upper ? "z" : "a") + Long.toHexString(random.nextLong() >>> 4);
    };
  }

  static Metrics metrics(int day) {
    long rows = 90_000 + random.nextInt(20_000);
    Map<Integer, Long> sizes = new HashMap<>(), values = new HashMap<>(), nulls = new HashMap<>();
    Map<Integer, ByteBuffer> lower = new HashMap<>(), upper = new HashMap<>();
    for (Types.NestedField column : SCHEMA.columns()) {
      int id = column.fieldId();
      sizes.put(id, rows * 2 + random.nextInt(400_000));
      values.put(id, rows);
      nulls.put(id, id > 9 ? random.nextLong(1000) : 0);
      lower.put(id, Conversions.toByteBuffer(column.type(), bound(column, day, false)));
      upper.put(id, Conversions.toByteBuffer(column.type(), bound(column, day, true)));
    }
    return new Metrics(rows, sizes, values, nulls, Map.of(6, 0L), lower, upper);
  }

  static DataFile describeFile(Table table, int day) {
    PartitionData partition = new PartitionData(table.spec().partitionType());
    partition.set(0, day);
    String name = new UUID(random.nextLong(), random.nextLong()) + ".parquet";
    return DataFiles.builder(table.spec())
        .withPath(table.locationProvider().newDataLocation(table.spec(), partition, name))
        .withPartition(partition)
        .withFileSizeInBytes(4_000_000 + random.nextInt(1_000_000))
        .withMetrics(metrics(day))
        .withSplitOffsets(List.of(4L))
        .build();
  }

  // One commit for each manifest. The data files are described, and never written.
  static String create(JdbcCatalog catalog, String[] words) {
    int firstDay = Integer.parseInt(words[2]), days = Integer.parseInt(words[3]);
    int files = Integer.parseInt(words[4]), manifests = Integer.parseInt(words[5]);
    boolean clustered = Boolean.parseBoolean(words[6]);
    PartitionSpec spec = PartitionSpec.builderFor(SCHEMA).day("ts").build();
    Table table = catalog.createTable(TableIdentifier.parse(words[1]), SCHEMA, spec);
    for (int manifest = 0, file = 0; manifest < manifests; manifest++) {
      AppendFiles append = table.newFastAppend();
      for (; file < (manifest + 1L) * files / manifests; file++) {
        int day = clustered ? (int) ((long) file * days / files) : file % days;
        append.appendFile(describeFile(table, firstDay + day));
      }
      append.commit();
    }
    return "done";
  }

  static String plan(JdbcCatalog catalog, String[] words) throws Exception {
    long from = Integer.parseInt(words[2]) * DAY_MICROS;
    List<String> paths = new ArrayList<>();
    long start = System.nanoTime();
    Table table = catalog.loadTable(TableIdentifier.parse(words[1]));
    var day =
        Expressions.and(
            Expressions.greaterThanOrEqual("ts", from),
            Expressions.lessThan("ts", from + DAY_MICROS));
    try (var tasks = table.newScan().filter(day).planFiles()) {
      tasks.forEach(task -> paths.add(task.file().location()));
    }
    return (System.nanoTime() - start) / 1e9 + "\t" + String.join("\t", paths);
  }

  public static void main(String[] arguments) throws Exception {
    Configuration hadoop = new Configuration();
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem"); // No checksum files.
    try (JdbcCatalog catalog = new JdbcCatalog()) {
      catalog.setConf(hadoop);
      catalog.initialize(
          "tarn",
          Map.of(
              "uri", "jdbc:sqlite:" + arguments[0] + "/catalog.db",
              "warehouse", "file://" + arguments[0] + "/warehouse"));
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = input.readLine()) != null; ) {
        String[] words = line.split(" ");
        System.out.println(words[0].equals("plan") ? plan(catalog, words) : create(catalog, words));
      }
    }
    System.exit(0);
  }
}
