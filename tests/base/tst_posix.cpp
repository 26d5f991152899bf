// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/testdir.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr const char* accessAcl = "system.posix_acl_access";
constexpr const char* defaultAcl = "system.posix_acl_default";

/// Lets in the owner and one other user, but not the group.
bool letIn(const Path& folder, const char* kind, std::uint32_t user)
{
    constexpr auto noId = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
    const struct {
        posix_acl_xattr_header header;
        std::array<posix_acl_xattr_entry, 5> entries;
    } acl{{POSIX_ACL_XATTR_VERSION},
          {{{ACL_USER_OBJ, 7, noId},
            {ACL_USER, 5, user},
            {ACL_GROUP_OBJ, 0, noId},
            {ACL_MASK, 5, noId},
            {ACL_OTHER, 0, noId}}}};
    return ::setxattr(folder.c_str(), kind, &acl, sizeof acl, 0) == 0;
}

QByteArray aclOf(const Path& folder, const char* kind)
{
    std::array<char, 256> acl{};
    const ssize_t size = ::getxattr(folder.c_str(), kind, acl.data(), acl.size());
    return QByteArray(acl.data(), std::max<ssize_t>(size, 0));
}

Path folderWithMode(const Path& path, mode_t mode)
{
    std::filesystem::create_directory(path);
    ::chmod(path.c_str(), mode);
    return path;
}

FileInfo infoOf(const Path& path)
{
    return must(realFileSystem().stat(path));
}

} // namespace

class PosixTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFolderTakesTheModeOfItsModel()
    {
        for (const mode_t mode : {0700, 0750, 02775, 01777, 0555}) {
            const TestDir dir;
            must(realFileSystem().makeFolder(dir / "new", folderWithMode(dir / "model", mode)));
            QCOMPARE(infoOf(dir / "new").mode, mode | S_IRWXU);
        }
    }

    void aFolderTakesTheOwnerAndGroupOfItsModel()
    {
        const TestDir dir;
        if (::chown(folderWithMode(dir / "model", 0750).c_str(), 1234, 5678) != 0)
            QSKIP("only root may give a folder away");
        must(realFileSystem().makeFolder(dir / "new", dir / "model"));
        QCOMPARE(infoOf(dir / "new").owner, 1234U);
        QCOMPARE(infoOf(dir / "new").group, 5678U);
    }

    void aFolderTakesTheAclsOfItsModelAndNotOfItsParent()
    {
        const TestDir dir;
        const Path plain = folderWithMode(dir / "plain", 0750);
        const Path shared = folderWithMode(dir / "shared", 0700);
        if (!letIn(shared, accessAcl, 1001))
            QSKIP("this file system has no ACLs");
        QVERIFY(letIn(shared, defaultAcl, 1002));
        QVERIFY(letIn(dir.path(), defaultAcl, 1003));
        std::filesystem::create_directory_symlink(shared, dir / "link");

        for (const Path& model : {plain, shared, dir / "link"}) {
            const Path made = dir / ("like-" + nameOf(model));
            must(realFileSystem().makeFolder(made, model));
            QCOMPARE(aclOf(made, accessAcl), aclOf(model, accessAcl));
            QCOMPARE(aclOf(made, defaultAcl), aclOf(model, defaultAcl));
            QCOMPARE(infoOf(made).mode, 0750U);
        }
    }

    void aFileThatIsOneHoleTakesNoSpace()
    {
        const TestDir dir;
        std::filesystem::resize_file(dir.write("hole", ""), 64 * MiB);
        QCOMPARE_LT(infoOf(dir / "hole").allocated, MiB);
        QCOMPARE_LT(must(realFileSystem().list(dir.path())).at(0).info.allocated, MiB);
    }

    void aFileSystemWithNoBlocksGivesNoFigure()
    {
        QVERIFY(realFileSystem().freeSpace("/proc").failedAs(ErrorKind::Unsupported));
    }
};

QTEST_APPLESS_MAIN(PosixTest)
#include "tst_posix.moc"
