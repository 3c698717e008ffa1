package org.lancecompact.internal;

import java.io.Closeable;
import java.lang.ref.Cleaner;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import org.lancecompact.errors.InvalidArgumentException;

/** Owns a handle of the C library. It is released once its owner is closed or unreachable, and no call uses it. */
public abstract class Handle implements Closeable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final String kind;
  private final long address;
  private final Cleaner.Cleanable release;
  private int users;
  private boolean closed;

  protected Handle(String kind, long address, LongConsumer release) {
    this.kind = kind;
    this.address = address;
    this.release = register(this, address, release);
  }

  private static Cleaner.Cleanable register(Handle owner, long address, LongConsumer release) {
    return CLEANER.register(owner, () -> release.accept(address));
  }

  /** Not for applications. */
  public static <T> T use(Handle handle, LongFunction<T> call) {
    handle.enter();
    try {
      return call.apply(handle.address);
    } finally {
      handle.leave();
    }
  }

  private synchronized void enter() {
    if (closed) {
      throw new InvalidArgumentException("the " + kind + " is closed");
    }
    users++;
  }

  private synchronized void leave() {
    users--;
    releaseIfIdle();
  }

  private void releaseIfIdle() {
    if (closed && users == 0) {
      release.clean();
    }
  }

  public final synchronized boolean closed() {
    return closed;
  }

  /** Calls that are running go on, and later ones throw. Closing again does nothing. */
  @Override
  public final synchronized void close() {
    closed = true;
    releaseIfIdle();
  }
}
