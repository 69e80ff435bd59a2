// The credentials of a cluster: a folder with a certificate authority's certificate, and one certificate and
// key that every member presents. Whoever can read the folder can join, and so run code on every member.
#pragma once

#include <string>
#include <string_view>

namespace troupe::detail {

inline constexpr std::string_view kNoCredentials = "none";

inline bool uses_tls(std::string_view credentials) {
  return !credentials.empty() && credentials != kNoCredentials;
}

struct CredentialFiles {
  explicit CredentialFiles(const std::string& dir)
      : authority{dir + "/ca.pem"}, certificate{dir + "/member.pem"}, key{dir + "/member.key"} {}

  std::string authority;
  std::string certificate;
  std::string key;
};

// Writes fresh credentials that only this user can read. Throws Error rather than overwrite any.
void make_credentials(const std::string& dir, int valid_days = 3650);

// Throws ConfigError unless the files can be read, belong together and are valid today.
void check_credentials(const std::string& dir);

}  // namespace troupe::detail
