/* Linked into the static Linux binary. Static glibc still loads the plug-ins that
 * /etc/nsswitch.conf names, and one built for another glibc can crash the process. This keeps
 * look-ups to the sources that are built in, as musl does. */
#include <nss.h>

__attribute__((constructor)) static void use_builtin_sources(void) {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("services", "files");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
}
