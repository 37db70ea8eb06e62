// Java's Avro as the reference. It answers a file of JSON requests, one on each line, in kind.

import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.file.*;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;
import org.apache.avro.message.*;

public class Oracle {
  static final ObjectMapper JSON = new ObjectMapper();
  static final HexFormat HEX = HexFormat.of();
  static final GenericData PLAIN = new GenericData().setFastReaderEnabled(false);

  public static void main(String[] args) throws Exception {
    try (Writer out = Files.newBufferedWriter(Path.of(args[1]))) {
      for (String line : Files.readAllLines(Path.of(args[0]))) {
        Object answer;
        try {
          answer = answer(JSON.readTree(line));
        } catch (Exception error) {
          answer = Map.of("error", error.toString());
        }
        out.write(JSON.writeValueAsString(answer) + "\n");
      }
    }
  }

  static Object answer(JsonNode request) throws Exception {
    Schema schema = parse(request.get("schema"));
    Schema reader = request.has("reader") ? parse(request.get("reader")) : schema;
    String path = request.path("path").asText();
    switch (request.get("do").asText()) {
      case "read":
        return read(PLAIN, path, reader).stream().map(Oracle::neutral).toList();
      case "write":
        return write(schema, path, request.get("codec").asText(), request.get("seed").asLong());
      case "parse":
        return true;
      case "describe":
        return List.of(SchemaNormalization.toParsingForm(schema),
            SchemaNormalization.parsingFingerprint64(schema),
            HEX.formatHex(SchemaNormalization.parsingFingerprint("SHA-256", schema)));
      case "convert":
        return read(converting(), path, reader).stream().map(Object::toString).toList();
      case "compatible":
        return SchemaCompatibility.checkReaderWriterCompatibility(reader, schema).getType()
            == SchemaCompatibility.SchemaCompatibilityType.COMPATIBLE;
      case "single-object":
        Object value = new BinaryMessageDecoder<>(PLAIN, schema)
            .decode(HEX.parseHex(request.get("message").asText()));
        return hex(new BinaryMessageEncoder<>(PLAIN, schema).encode(value));
      default:
        throw new IllegalArgumentException(request.toString());
    }
  }

  static Schema parse(JsonNode schema) {
    return new Schema.Parser().parse(schema.toString());
  }

  static GenericData converting() {
    GenericData data = new GenericData();
    List.of(new Conversions.DecimalConversion(), new Conversions.BigDecimalConversion(),
        new Conversions.UUIDConversion(), new Conversions.DurationConversion(),
        new TimeConversions.DateConversion(), new TimeConversions.TimeMillisConversion(),
        new TimeConversions.TimeMicrosConversion(), new TimeConversions.TimestampMillisConversion(),
        new TimeConversions.TimestampMicrosConversion(),
        new TimeConversions.TimestampNanosConversion(),
        new TimeConversions.LocalTimestampMicrosConversion())
        .forEach(data::addLogicalTypeConversion);
    return data;
  }

  static List<Object> read(GenericData data, String path, Schema reader) throws IOException {
    List<Object> values = new ArrayList<>();
    try (var file = new DataFileReader<>(new File(path), new GenericDatumReader<>(null, reader, data))) {
      file.forEach(values::add);
    }
    return values;
  }

  static List<Object> write(Schema schema, String path, String codec, long seed) throws IOException {
    Random random = new Random(seed);
    List<Object> written = new ArrayList<>();
    try (var file = new DataFileWriter<>(new GenericDatumWriter<>(schema, PLAIN))) {
      file.setCodec(CodecFactory.fromString(codec)).setSyncInterval(200);
      if (random.nextBoolean()) { // Arrays and maps in runs that state their byte size.
        var factory = new EncoderFactory().configureBlockSize(64);
        file.setEncoder(out -> factory.blockingBinaryEncoder(out, null));
        file.setSyncInterval(1 << 20);
      }
      file.create(schema, new File(path));
      for (int i = 0; i < 6; i++) {
        Object value = draw(schema, random, 0);
        file.append(value);
        written.add(neutral(value));
      }
    }
    return written;
  }

  static Object draw(Schema schema, Random random, int depth) {
    int count = depth < 5 ? random.nextInt(5) : 0;
    switch (schema.getType()) {
      case RECORD:
        var record = new GenericData.Record(schema);
        schema.getFields().forEach(f -> record.put(f.pos(), draw(f.schema(), random, depth + 1)));
        return record;
      case ARRAY:
        List<Object> items = new ArrayList<>();
        while (items.size() < count) items.add(draw(schema.getElementType(), random, depth + 1));
        return items;
      case MAP:
        Map<String, Object> entries = new LinkedHashMap<>();
        while (entries.size() < count) entries.put(text(random), draw(schema.getValueType(), random, depth + 1));
        return entries;
      case UNION:
        if (depth > 5 && schema.isNullable()) return null;
        return draw(schema.getTypes().get(random.nextInt(schema.getTypes().size())), random, depth + 1);
      case ENUM:
        List<String> symbols = schema.getEnumSymbols();
        return new GenericData.EnumSymbol(schema, symbols.get(random.nextInt(symbols.size())));
      case FIXED: return new GenericData.Fixed(schema, bytes(random, schema.getFixedSize()));
      case BYTES: return ByteBuffer.wrap(bytes(random, count));
      case STRING: return text(random);
      case INT: return random.nextInt() >> random.nextInt(32);
      case LONG: return random.nextLong() >> random.nextInt(64);
      case FLOAT: return (float) random.nextGaussian();
      case DOUBLE: return random.nextGaussian() * 1e100;
      case BOOLEAN: return random.nextBoolean();
      default: return null;
    }
  }

  static byte[] bytes(Random random, int size) {
    byte[] bytes = new byte[size];
    random.nextBytes(bytes);
    return bytes;
  }

  static String text(Random random) {
    int[] points = {'a', ' ', 0, 0xE9, 0x416, 0x6771, 0x1F600};
    int[] picked = random.ints(random.nextInt(12), 0, points.length).map(i -> points[i]).toArray();
    return new String(picked, 0, picked.length);
  }

  static String hex(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return HEX.formatHex(bytes);
  }

  /** The value as JSON that loses nothing: real numbers as their bits, and bytes as hex. */
  static Object neutral(Object value) {
    Map<String, Object> parts = new HashMap<>();
    if (value instanceof GenericRecord record) {
      record.getSchema().getFields().forEach(f -> parts.put(f.name(), neutral(record.get(f.pos()))));
      return parts;
    }
    if (value instanceof Map<?, ?> entries) {
      entries.forEach((key, item) -> parts.put(key.toString(), neutral(item)));
      return parts;
    }
    if (value instanceof List<?> items) return items.stream().map(Oracle::neutral).toList();
    if (value instanceof GenericFixed fixed) return "bytes " + HEX.formatHex(fixed.bytes());
    if (value instanceof ByteBuffer buffer) return "bytes " + hex(buffer);
    if (value instanceof Float || value instanceof Double) {
      return "real " + HEX.toHexDigits(Double.doubleToLongBits(((Number) value).doubleValue()));
    }
    return value instanceof CharSequence || value instanceof GenericEnumSymbol ? value.toString() : value;
  }
}
