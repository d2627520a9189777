#include "tests/support/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/log/absl_check.h"

namespace demilog::testing {

Certificate WriteCertificate(const TemporaryFolder& folder, const std::string& name) {
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                      EVP_PKEY_free);
  const std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509* x509 = certificate.get();
  X509_set_version(x509, X509_VERSION_3);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(x509, X509_get_subject_name(x509));
  X509_gmtime_adj(X509_getm_notBefore(x509), -3600);
  X509_gmtime_adj(X509_getm_notAfter(x509), 3600);
  X509_set_pubkey(x509, key.get());
  const std::shared_ptr<X509_EXTENSION> address(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1"),
      X509_EXTENSION_free);
  X509_add_ext(x509, address.get(), -1);
  ABSL_CHECK(X509_sign(x509, key.get(), EVP_sha256()) > 0);

  const auto create = [](const std::string& path) {
    return std::shared_ptr<BIO>(BIO_new_file(path.c_str(), "w"), BIO_free);
  };
  Certificate paths = {folder.Path(name + ".crt"), folder.Path(name + ".key")};
  ABSL_CHECK(PEM_write_bio_X509(create(paths.certificate).get(), x509) == 1);
  ABSL_CHECK(PEM_write_bio_PrivateKey(create(paths.key).get(), key.get(), nullptr, nullptr, 0,
                                      nullptr, nullptr) == 1);
  return paths;
}

}  // namespace demilog::testing
