#include <troupe/actors/process/credentials.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/messages/owned_fd.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <filesystem>
#include <memory>
#include <random>

namespace troupe::detail {
namespace {

template <class T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* object) { kFree(object); })>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;
using Stream = Owned<BIO, BIO_free>;

void require(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw Error{fmt::format("cannot make credentials: {}", reason != nullptr ? reason : "OpenSSL failed")};
}

struct Identity {
  Key key;
  Certificate certificate;
};

void add_extension(X509* certificate, int name, const char* value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension{
      X509V3_EXT_conf_nid(nullptr, nullptr, name, value)};
  require(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

// With no `issuer`, an authority that signs its own certificate.
Identity make_identity(const std::string& name, const Identity* issuer, int valid_days) {
  constexpr long kClockSkewSeconds = 24L * 60 * 60;
  Identity made{Key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")}, Certificate{X509_new()}};
  require(made.key && made.certificate);
  X509* certificate = made.certificate.get();
  const Identity& signer = issuer != nullptr ? *issuer : made;
  require(X509_set_version(certificate, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set(X509_get_serialNumber(certificate), issuer != nullptr ? 2 : 1) == 1 &&
          X509_gmtime_adj(X509_getm_notBefore(certificate), -kClockSkewSeconds) != nullptr &&
          X509_time_adj_ex(X509_getm_notAfter(certificate), valid_days, 0, nullptr) != nullptr &&
          X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                     reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
          X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) == 1 &&
          X509_set_pubkey(certificate, made.key.get()) == 1);
  add_extension(certificate, NID_basic_constraints,
                issuer != nullptr ? "critical,CA:FALSE" : "critical,CA:TRUE");
  add_extension(certificate, NID_key_usage,
                issuer != nullptr ? "critical,digitalSignature" : "critical,keyCertSign");
  require(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

template <class Write>
void write_private_file(const std::string& path, const Write& write) {
  const OwnedFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  const Stream stream{file ? BIO_new_fd(file.get(), BIO_NOCLOSE) : nullptr};
  if (!stream || write(stream.get()) != 1 || ::fsync(file.get()) != 0)
    throw Error{fmt::format("cannot write {}: {}", path, describe_errno())};
}

[[noreturn]] void refuse(const std::string& path, std::string_view why) {
  ERR_clear_error();
  throw ConfigError{fmt::format("credentials: {}: {}; `troupe keygen DIR` makes new ones", path, why)};
}

template <class Owner, class Read>
Owner read_pem(const std::string& path, Read read, std::string_view what) {
  const Stream stream{BIO_new_file(path.c_str(), "re")};
  if (!stream) refuse(path, describe_errno());
  // Without a callback, OpenSSL would prompt on the terminal for the passphrase of an encrypted key.
  Owner object{read(stream.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr)};
  if (!object) refuse(path, fmt::format("it is not {} in PEM form", what));
  return object;
}

}  // namespace

// The authority's key is thrown away, so nobody can issue a further certificate.
void make_credentials(const std::string& dir, int valid_days) {
  if (dir.empty()) throw Error{"the credentials folder needs a name"};
  const CredentialFiles files{dir};
  std::error_code error;
  for (const std::string& path : {files.authority, files.certificate, files.key})
    if (std::filesystem::exists(std::filesystem::symlink_status(path, error)))
      throw Error{fmt::format("{} already exists, and credentials are never overwritten", path)};

  std::random_device entropy;
  const std::string cluster = fmt::format("Troupe cluster {:08x}{:08x}", entropy(), entropy());
  const Identity authority = make_identity(cluster, nullptr, valid_days);
  const Identity member = make_identity(cluster + " member", &authority, valid_days);

  if (std::filesystem::create_directories(dir, error))
    std::filesystem::permissions(dir, std::filesystem::perms::owner_all, error);
  if (error) throw Error{fmt::format("cannot make the folder {}: {}", dir, error.message())};
  write_private_file(files.authority,
                     [&](BIO* out) { return PEM_write_bio_X509(out, authority.certificate.get()); });
  write_private_file(files.certificate,
                     [&](BIO* out) { return PEM_write_bio_X509(out, member.certificate.get()); });
  write_private_file(files.key, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, member.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

void check_credentials(const std::string& dir) {
  const CredentialFiles files{dir};
  const auto authority = read_pem<Certificate>(files.authority, PEM_read_bio_X509, "a certificate");
  const auto member = read_pem<Certificate>(files.certificate, PEM_read_bio_X509, "a certificate");
  const auto key = read_pem<Key>(files.key, PEM_read_bio_PrivateKey, "an unencrypted private key");
  if (X509_check_private_key(member.get(), key.get()) != 1)
    refuse(files.key, "it is not the key of " + files.certificate);

  const Owned<X509_STORE, X509_STORE_free> trusted{X509_STORE_new()};
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check{X509_STORE_CTX_new()};
  require(trusted && check && X509_STORE_add_cert(trusted.get(), authority.get()) == 1 &&
          X509_STORE_CTX_init(check.get(), trusted.get(), member.get(), nullptr) == 1);
  if (X509_verify_cert(check.get()) != 1)
    refuse(files.certificate,
           fmt::format("it does not verify against {} ({})", files.authority,
                       X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
}

}  // namespace troupe::detail
