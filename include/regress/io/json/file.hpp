#pragma once

// Reads a whole file, and replaces a file atomically.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <concepts>
#include <cstdio>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "regress/data/errors.hpp"
#include "regress/io/support/file_handle.hpp"

namespace regress::detail::json {

namespace fs = std::filesystem;

inline void check_system_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

/// A pipe or a device can be endless, and must not be replaced.
inline void check_regular_file(const fs::file_status& status) {
  if (fs::exists(status) && !fs::is_regular_file(status)) throw_error("it is not a regular file");
}

/// `rename` needs write permission on the directory only, so the file's own is checked here. The
/// superuser passes every access check, so a file with no write bit is read-only for all users.
inline void check_writable(const fs::path& path, const fs::file_status& status) {
  using enum fs::perms;
  if ((status.permissions() & (owner_write | group_write | others_write)) == none) {
    throw_error("it is read-only: make it writable, or choose another path");
  }
  check_system_call(::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0);
}

inline FileHandle open_file(const fs::path& path, const char* mode) {
  FileHandle file(std::fopen(path.c_str(), mode));
  check_system_call(file != nullptr);
  return file;
}

/// The text after any byte-order mark. Each chunk goes to `check_chunk` before it is stored, so an
/// invalid file is rejected without being read whole.
template <std::invocable<std::string_view> CheckChunk>
std::string read_file(const fs::path& path, const CheckChunk& check_chunk) {
  const FileHandle file = open_file(path, "rb");
  std::string text;
  std::string buffer(std::size_t{1} << 16U, '\0');
  while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    std::string_view chunk(buffer.data(), size);
    if (text.empty() && chunk.starts_with(byte_order_mark)) {
      chunk.remove_prefix(byte_order_mark.size());
    }
    check_chunk(chunk);
    text += chunk;
  }
  check_system_call(std::ferror(file.get()) == 0);
  return text;
}

/// Makes a rename durable. A failure is no error: a power loss then leaves the old file.
inline void sync_directory(const fs::path& directory) {
  const int descriptor = ::open(directory.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

/// Writes a temporary file in the same directory, syncs it and renames it. A symbolic link is
/// followed, and the old file's permissions are kept.
inline void replace_file(const fs::path& path, std::string_view text) {
  const fs::file_status old_status = fs::status(path);  // Throws for a cycle of links.
  check_regular_file(old_status);
  if (fs::exists(old_status)) check_writable(path, old_status);
  fs::path target = fs::absolute(path);
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);

  std::random_device random;
  const fs::path temporary_path =
      target.parent_path() / format_message(".regress-", random(), random(), ".tmp");
  FileHandle file = open_file(temporary_path, "wbx");
  std::error_code ignored_error;
  try {
    // Some file systems have no permissions, and some reject `fsync` with EINVAL.
    if (fs::exists(old_status)) {
      fs::permissions(temporary_path, old_status.permissions(), ignored_error);
    }
    check_system_call(std::fwrite(text.data(), 1, text.size(), file.get()) == text.size());
    check_system_call(std::fflush(file.get()) == 0);
    check_system_call(::fsync(::fileno(file.get())) == 0 || errno == EINVAL);
    check_system_call(std::fclose(file.release()) == 0);
    fs::rename(temporary_path, target);
  } catch (...) {
    file.reset();
    fs::remove(temporary_path, ignored_error);
    throw;
  }
  sync_directory(target.parent_path());
}

}  // namespace regress::detail::json
