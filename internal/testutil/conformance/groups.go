package conformance

var groups = []map[string]func(*world){
	functionTests, undoTests, changeTests,
	limitTests, waitTests, restartTests, childTests, recordTests, failureTests, graphTests, fileTests, steerTests,
	stateDirTests, incrementalTests, rerunTests, queueTests,
}
