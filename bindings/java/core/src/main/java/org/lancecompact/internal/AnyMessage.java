package org.lancecompact.internal;

import com.google.gson.JsonObject;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import org.lancecompact.errors.InvalidArgumentException;

/** Turns a segment's details between the C library's JSON and stock Lance's encoded google.protobuf.Any. */
public final class AnyMessage {
  private static final int TYPE_URL = 1 << 3 | 2;
  private static final int VALUE = 2 << 3 | 2;

  private AnyMessage() {}

  public static byte[] encode(JsonObject details) {
    ByteArrayOutputStream any = new ByteArrayOutputStream();
    writeField(any, TYPE_URL, details.get("type_url").getAsString().getBytes(StandardCharsets.UTF_8));
    writeField(any, VALUE, Base64.getDecoder().decode(details.get("value").getAsString()));
    return any.toByteArray();
  }

  private static void writeField(ByteArrayOutputStream message, int tag, byte[] value) {
    if (value.length == 0) {
      return;
    }
    message.write(tag);
    for (int length = value.length; length > 0; length >>= 7) {
      message.write(length > 0x7f ? length | 0x80 : length);
    }
    message.writeBytes(value);
  }

  public static JsonObject decode(byte[] encoded) {
    ByteBuffer any = ByteBuffer.wrap(encoded);
    JsonObject details = new JsonObject();
    details.addProperty("type_url", new String(readField(any, TYPE_URL), StandardCharsets.UTF_8));
    details.addProperty("value", Base64.getEncoder().encodeToString(readField(any, VALUE)));
    require(!any.hasRemaining());
    return details;
  }

  private static byte[] readField(ByteBuffer message, int tag) {
    if (!message.hasRemaining()) {
      return new byte[0];
    }
    require(message.get() == tag);
    long length = 0;
    for (int shift = 0, next = -1; next < 0; shift += 7) {
      require(message.hasRemaining() && shift < Integer.SIZE);
      next = message.get();
      length |= (next & 0x7fL) << shift;
    }
    require(length <= message.remaining());
    byte[] value = new byte[(int) length];
    message.get(value);
    return value;
  }

  private static void require(boolean sound) {
    if (!sound) {
      throw new InvalidArgumentException("the index details are not an encoded google.protobuf.Any");
    }
  }
}
